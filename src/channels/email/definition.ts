// Email's entry in the registry of channels.
import * as z from "zod";
import { numeric } from "../../lib/schema-fields.ts";
import { CHAT_APP_FIELDS, defineChannel } from "../definition.ts";

/** An address in lower case, also from `Anna <anna@example.org>`. Undefined if the text is not one address. */
export function parseAddress(text: string): string | undefined {
  const bare = /^[^<>@]*<([^<>]*)>$/.exec(text.trim())?.[1] ?? text.trim();
  return bare.length <= 254 && /^[\w.!#$%&'*+/=?^`{}~-]+@[a-z\d-]+(\.[a-z\d-]+)+$/i.test(bare)
    ? bare.toLowerCase()
    : undefined;
}

const host = z
  .string()
  .trim()
  .regex(
    /^([\w.-]+|[\da-f]*:[\da-f]*:[\da-f:]*)$/i,
    "must be a host name alone, such as mail.example.org. The port has a key of its own",
  );
const port = numeric(z.int().min(1).max(65_535));

export const email = defineChannel({
  name: "email",
  label: "Email",
  fields: {
    consentGranted: z.boolean().default(false),
    ownerRights: z.boolean().default(false),
    imapHost: host.optional(),
    imapPort: port.default(993),
    imapUsername: z.string().optional(),
    imapPassword: z.string().optional(),
    imapMailbox: z.string().default("INBOX"),
    imapUseSsl: z.boolean().default(true),
    smtpHost: host.optional(),
    smtpPort: port.default(587),
    smtpUsername: z.string().optional(),
    smtpPassword: z.string().optional(),
    smtpUseTls: z.boolean().default(true),
    smtpUseSsl: z.boolean().default(false),
    fromAddress: z.string().refine(parseAddress, "must be one address, such as bot@example.org").optional(),
    authservId: z.string().trim().toLowerCase().optional(),
    autoReplyEnabled: z.boolean().default(true),
    markSeen: z.boolean().default(true),
    maxBodyChars: numeric(z.int().positive()).default(50_000),
    pollIntervalSeconds: numeric(z.number().positive()).default(30),
    proxy: CHAT_APP_FIELDS.proxy,
  },
  secrets: ["imapPassword", "smtpPassword"],
  required: ["imapHost", "imapUsername", "imapPassword", "smtpHost"],
  restrictions: ["autoReplyEnabled"],
  admissionOnly: ["ownerRights"],
  noPairing: true,
  listedRole: ({ ownerRights }) => (ownerRights ? "owner" : "guest"),
  dropCursorsOnRestore: true,
  ids: {
    parseUser: parseAddress,
    userExamples: '"anna@example.org"',
    parseChat(text) {
      const id = parseAddress(text);
      return id === undefined ? undefined : { id, group: false };
    },
    chatForm: "an address",
    directChat: (address) => address,
  },
  setup: {
    howTo:
      "Give the bot a mailbox of its own, with IMAP turned on. Most providers want an app password here, " +
      "which QQ and 163 call an authorization code.",
    fields: {
      imapHost: { label: "IMAP server", help: "the IMAP server's name" },
      imapPort: { label: "IMAP port", help: "its port, if not 993", type: "number", flagOnly: true },
      imapUsername: { label: "login", help: "the mailbox's login, which is usually its address" },
      imapPassword: { label: "password", help: "the mailbox's password", anyCharacters: true },
      smtpHost: { label: "SMTP server", help: "the SMTP server's name" },
      smtpPort: { label: "SMTP port", help: "its port, if not 587", type: "number" },
      smtpUsername: { label: "SMTP login", help: "the login for sending, if it differs", flagOnly: true },
      smtpPassword: {
        label: "SMTP password",
        help: "the password for sending, if it differs",
        anyCharacters: true,
        flagOnly: true,
      },
      fromAddress: {
        label: "address of the bot, if it is not the login",
        help: "the bot's address, if it is not the login",
      },
      allowFrom: {
        label: "addresses that may write to the bot",
        help: "your addresses, with commas between them",
        type: "list",
      },
      ownerRights: {
        label: "Should mail from them have the owner's rights, with your files and keys?",
        help: "yes gives those addresses the owner's rights",
        type: "yesNo",
      },
      consentGranted: {
        label: "May the bot read this mailbox, and send mail from it?",
        help: "yes lets the bot read the mailbox and send from it",
        type: "yesNo",
      },
    },
    nextSteps: ({ account, advice }) => [
      ...advice,
      `Once the gateway has started, write to ${account}. Mail that is there before then is left alone.`,
    ],
  },
  open: async (settings, log) => (await import("./email.ts")).openEmail(settings, log),
  check: async (settings) => (await import("./email.ts")).checkEmail(settings),
});
