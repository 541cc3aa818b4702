// Slack's entry in the registry of channels.
import * as z from "zod";
import { CHAT_APP_FIELDS, defineChannel } from "../definition.ts";

const USER = /^[UW][A-Z\d]{2,20}$/;
const CHAT = /^[CDG][A-Z\d]{2,20}$/;

/** What the app may do. `check` names those that an app lacks. */
export const SCOPES = (
  "app_mentions:read channels:history channels:read chat:write commands files:read files:write groups:history " +
  "groups:read im:history im:read im:write mpim:history mpim:read reactions:write users:read"
).split(" ");

const MANIFEST = {
  display_information: { name: "nanobot" },
  features: {
    app_home: { messages_tab_enabled: true, messages_tab_read_only_enabled: false },
    bot_user: { display_name: "nanobot", always_online: true },
    slash_commands: [{ command: "/nanobot", description: "Run a command or a skill", usage_hint: "help" }],
  },
  oauth_config: { scopes: { bot: SCOPES } },
  settings: {
    event_subscriptions: {
      bot_events: ["app_mention", "message.channels", "message.groups", "message.im", "message.mpim"],
    },
    interactivity: { is_enabled: true },
    socket_mode_enabled: true,
  },
};

const channelId = z
  .string()
  .trim()
  .refine((entry) => CHAT.test(entry), {
    error: ({ input }) => `${JSON.stringify(input)} can match no channel. Write its id, such as "C024BE91L"`,
  });

export const slack = defineChannel({
  name: "slack",
  label: "Slack",
  fields: {
    appToken: z.string().optional(),
    botToken: z.string().optional(),
    ...CHAT_APP_FIELDS,
    groupPolicy: z.enum(["mention", "open", "allowlist"]).default("mention"),
    groupAllowFrom: z.array(channelId).default([]),
    groupRequireMention: z.boolean().default(false),
    replyInThread: z.boolean().default(true),
    reactEmoji: z.string().default("eyes"),
    dm: z.object({ enabled: z.boolean().default(true) }).prefault({}),
  },
  secrets: ["appToken", "botToken"],
  required: ["appToken", "botToken"],
  restrictions: ["groupAllowFrom", "groupRequireMention"],
  dropCursorsOnRestore: true,
  ids: {
    // People choose their names freely, and two may have the same.
    parseUser: (text) => (USER.test(text) ? text : undefined),
    userExamples: '"U024BE7LH", which "Copy member ID" in their profile gives',
    parseChat: (id) => (USER.test(id) || CHAT.test(id) ? { id, group: /^[CG]/.test(id) } : undefined),
    chatForm: "like U024BE7LH for a person and C024BE91L for a channel",
    // A direct chat has an id of its own, which the channel asks Slack for at the first send.
    directChat: (userId) => `@${userId}`,
  },
  setup: {
    howTo:
      "At https://api.slack.com/apps choose Create New App, then From a manifest, and paste the manifest below. " +
      "Under Basic Information, generate an App-Level Token with the scope connections:write. " +
      "Under Install App, install it to your workspace, which gives the Bot User OAuth Token.",
    toPaste: MANIFEST,
    fields: {
      appToken: { label: "app token", help: "the app-level token (xapp-…)" },
      botToken: { label: "bot token", help: "the bot's token (xoxb-…)" },
      apiRoot: { label: "address", help: "the address of its API", flagOnly: true },
    },
    nextSteps: ({ account, link, advice }, invitation) => [
      ...advice,
      ...(invitation
        ? [
            `With the gateway running, open ${link} and send ${account} this code:\n${invitation.code}\n${invitation.caution}`,
          ]
        : []),
      `To use it in a channel, write /invite ${account} there.`,
    ],
  },
  open: async (settings, log) => (await import("./slack.ts")).openSlack(settings, log),
  check: async (settings) => (await import("./slack.ts")).checkSlack(settings),
});
