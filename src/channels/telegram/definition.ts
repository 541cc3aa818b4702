// Telegram's entry in the registry of channels.
import * as z from "zod";
import { CHAT_APP_FIELDS, defineChannel } from "../definition.ts";

export const telegram = defineChannel({
  name: "telegram",
  label: "Telegram",
  fields: { token: z.string().optional(), ...CHAT_APP_FIELDS },
  secrets: ["token"],
  required: ["token"],
  admissionOnly: ["groupPolicy"],
  ids: {
    parseUser: (text) => (/^[1-9]\d{0,15}$/.test(text) ? text : undefined),
    userName: /^[a-z]\w{2,31}$/i,
    userExamples: '"123456789" or "@anna"',
    parseChat: (id) => (/^-?\d+$/.test(id) ? { id, group: id.startsWith("-") } : undefined),
    chatForm: "a number",
    directChat: (userId) => userId,
  },
  setup: {
    howTo: "Open https://t.me/BotFather, send /newbot, and copy the token.",
    fields: {
      token: { label: "token", help: "the bot's token" },
      apiRoot: { label: "address", help: "the address of its API", flagOnly: true },
    },
    nextSteps: ({ link, advice }, invitation) => [
      invitation
        ? `With the gateway running, open this link and press Start:\n${link}?start=${invitation.code}\n${invitation.caution}`
        : `Your chat: ${link}`,
      ...advice,
    ],
  },
  open: async (settings, log) => (await import("./telegram.ts")).openTelegram(settings, log),
  check: async (settings) => (await import("./telegram.ts")).checkTelegram(settings),
});
