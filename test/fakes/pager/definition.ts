// A made-up channel that is as unlike the real ones as a channel may be: ids with letters and punctuation, two secrets,
// and no edits, buttons, typing sign, files or menu.
import * as z from "zod";
import { CHAT_APP_FIELDS, defineChannel } from "../../../src/channels/definition.ts";

/** `U024BE7LH`, or an address. */
const parseUser = (text: string) =>
  /^U[A-Z\d]{8}$/.test(text) ? text : /^\S+@\S+$/.test(text) ? text.toLowerCase() : undefined;

export const pager = defineChannel({
  name: "pager",
  label: "Pager",
  fields: {
    appKey: z.string().optional(),
    passPhrase: z.string().optional(),
    ...CHAT_APP_FIELDS,
    ownerRights: z.boolean().default(true),
    /** Gives it `edit`, though still no `remove`. */
    edits: z.boolean().default(false),
  },
  secrets: ["appKey", "passPhrase"],
  required: ["appKey", "passPhrase"],
  admissionOnly: ["groupPolicy", "ownerRights"],
  listedRole: ({ ownerRights }) => (ownerRights ? "owner" : "guest"),
  ids: {
    parseUser,
    userName: /^\w+$/,
    userExamples: '"U024BE7LH" or "anna@example.org"',
    parseChat(text) {
      const id = text.startsWith("#") ? text : parseUser(text);
      return id ? { id, group: id.startsWith("#") } : undefined;
    },
    chatForm: "a user's id or a #room",
    directChat: (userId) => `to/${userId}`,
  },
  setup: {
    howTo: "Ask the pager company.",
    fields: {
      appKey: { label: "app key", help: "the app's key" },
      passPhrase: { label: "pass phrase", help: "the pass phrase", anyCharacters: true },
      apiRoot: { label: "address", help: "the address of its API", flagOnly: true },
    },
    nextSteps: ({ account }, invitation) => (invitation ? [`Page ${account} this code: ${invitation.code}`] : []),
  },
  open: async (settings) => (await import("./channel.ts")).openPager(settings),
  check: async (settings) => (await import("./channel.ts")).checkPager(settings),
});

/** The same service, for people in `allowFrom` only. */
export const closedPager = { ...pager, name: "closedpager", label: "Closed Pager", noPairing: true };
closedPager.open = async (settings, log) => ({ ...(await pager.open(settings, log)), name: closedPager.name });
