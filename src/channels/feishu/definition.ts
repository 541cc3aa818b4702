// The entry of Feishu, and of its international twin Lark, in the registry of channels.
import * as z from "zod";
import { CHAT_APP_FIELDS, defineChannel } from "../definition.ts";

const USER = /^ou_[\w-]{1,64}$/;
const CHAT = /^oc_[\w-]{1,64}$/;

const PERMISSIONS = {
  scopes: {
    tenant: [
      "cardkit:card:write",
      "im:chat:readonly",
      "im:message",
      "im:message.group_at_msg:readonly",
      "im:message.group_msg",
      "im:message.p2p_msg:readonly",
      "im:message:send_as_bot",
      "im:resource",
    ],
    user: [],
  },
};

export const feishu = defineChannel({
  name: "feishu",
  label: "Feishu",
  fields: {
    appId: z.string().optional(),
    appSecret: z.string().optional(),
    domain: z
      .string()
      .trim()
      .toLowerCase()
      .pipe(z.enum(["feishu", "lark"]))
      .default("feishu"),
    ...CHAT_APP_FIELDS,
    reactEmoji: z.string().default("OnIt"),
  },
  secrets: ["appSecret"],
  required: ["appId", "appSecret"],
  dropCursorsOnRestore: true,
  ids: {
    parseUser: (text) => (USER.test(text) ? text : undefined),
    userExamples: '"ou_7d8a6e6df7621556ce0d21922b676706", which the log shows when they write',
    parseChat: (id) => (USER.test(id) || CHAT.test(id) ? { id, group: USER.test(id) ? false : undefined } : undefined),
    chatForm: "like ou_… for a person and oc_… for a group",
    // A message can be addressed to a person's id.
    directChat: (userId) => userId,
  },
  setup: {
    howTo:
      "At https://open.feishu.cn/app (for Lark, https://open.larksuite.com/app) create a custom app, and add the Bot feature. " +
      "Under Permissions & Scopes choose batch import, and paste the text below. Then publish a version. " +
      "The App ID and App Secret are under Credentials & Basic Info.",
    toPaste: PERMISSIONS,
    fields: {
      appId: { label: "app id", help: "the app's id (cli_…)" },
      appSecret: { label: "app secret", help: "the app's secret" },
      domain: { label: "domain, feishu or lark", help: "feishu, or lark for an app at larksuite.com" },
      apiRoot: { label: "address", help: "the address of its API", flagOnly: true },
    },
    nextSteps: ({ account, link, advice }, invitation) => [
      ...advice,
      "With the gateway running, open the app's Events & Callbacks. Choose the persistent connection on both tabs, add the event im.message.receive_v1 and the callback card.action.trigger, and publish a version.",
      ...(invitation
        ? [`Then open ${link} and send ${account} this code:\n${invitation.code}\n${invitation.caution}`]
        : []),
    ],
  },
  open: async (settings, log) => (await import("./feishu.ts")).openFeishu(settings, log),
  check: async (settings) => (await import("./feishu.ts")).checkFeishu(settings),
});
