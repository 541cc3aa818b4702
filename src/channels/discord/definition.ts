// Discord's entry in the registry of channels.
import * as z from "zod";
import { idText } from "../../lib/schema-fields.ts";
import { CHAT_APP_FIELDS, defineChannel } from "../definition.ts";

const DIGITS = /^\d+$/;

const channelId = idText.refine((entry) => DIGITS.test(entry), {
  error: ({ input }) => `${JSON.stringify(input)} can match no channel. Write one channel's id, which is a number`,
});

/** People copy the token with the `Bot ` that goes before it in a request's header. */
const token = z.string().overwrite((text) => text.replace(/^Bot /i, ""));

export const discord = defineChannel({
  name: "discord",
  label: "Discord",
  fields: { token: token.optional(), ...CHAT_APP_FIELDS, allowChannels: z.array(channelId).default([]) },
  secrets: ["token"],
  required: ["token"],
  restrictions: ["allowChannels"],
  dropCursorsOnRestore: true,
  ids: {
    parseUser: (text) => (/^[1-9]\d{0,19}$/.test(text) ? text : undefined),
    // Digits alone are a mistyped id.
    userName: /^(?!\d+$)[\w.]{2,32}$/,
    userExamples: '"123456789012345678" or "@anna"',
    // The ids of channels look like those of people.
    parseChat: (id) => (DIGITS.test(id) ? { id } : undefined),
    chatForm: "a number",
    // A direct chat has an id of its own, which the channel asks Discord for at the first send.
    directChat: (userId) => `@${userId}`,
  },
  setup: {
    howTo:
      "At https://discord.com/developers/applications choose New Application, then Bot. Turn on Message Content Intent, and choose Reset Token.",
    fields: {
      token: { label: "token", help: "the bot's token" },
      apiRoot: { label: "address", help: "the address of its API", flagOnly: true },
    },
    nextSteps: ({ account, link, advice }, invitation) => [
      ...(advice.length > 0 ? advice : ["Message Content Intent is on, as the bot needs."]),
      `Add the bot to a server of yours:\n${link}`,
      ...(invitation
        ? [
            `With the gateway running, send ${account} this code as a direct message:\n${invitation.code}\n${invitation.caution}`,
          ]
        : []),
    ],
  },
  open: async (settings, log) => (await import("./discord.ts")).openDiscord(settings, log),
  check: async (settings) => (await import("./discord.ts")).checkDiscord(settings),
});
