// Turns a Slack message into an `Input`.
import { attachmentKindOf, type Address, type Attachment, type Input, type Sender } from "../../domain/channel.ts";
import { startsWithCommand } from "../../domain/chat-commands.ts";
import type { ReadMessage } from "../feed.ts";
import type { Threads } from "../threads.ts";
import { type Call, type Message, type SlackSettings, fetchThread, timeOf } from "./api.ts";

/** Slack's apps split a longer paste into several messages. */
const MAX_TYPED = 4000;
/** How many of a thread's earlier messages are quoted, besides its first. */
const THREAD_CONTEXT = 20;
/** Each name that is not known yet costs a request. */
const MAX_NAMES = 20;
/** The other subtypes are notices, such as that someone joined. */
const SUBTYPES_BY_PEOPLE = [undefined, "file_share", "thread_broadcast", "me_message"];

export const isDirect = (chat: string): boolean => chat.startsWith("D");

export function addressOf(chat: string, thread?: string): Address {
  return { channel: "slack", chat, thread, group: !isDirect(chat) };
}

/** Whether the settings let the bot answer in a chat. */
export function isAllowedChat({ dm, groupPolicy, groupAllowFrom }: SlackSettings, chat: string): boolean {
  return isDirect(chat) ? dm.enabled : groupPolicy !== "allowlist" || groupAllowFrom.includes(chat);
}

export function isFromPerson({ subtype, user, bot_id: bot }: Message): boolean {
  return SUBTYPES_BY_PEOPLE.includes(subtype) && Boolean(user) && user !== "USLACKBOT" && !bot;
}

export type SenderOf = (id: string) => Promise<Sender>;

/** Events carry only ids. If a name cannot be looked up, the id stands in for it. */
export function lookUpSenders(call: Call): SenderOf {
  type Info = { user: { name: string; profile?: { display_name?: string; real_name?: string } } };
  const known = new Map<string, Sender>();
  return async (id) => {
    const info = known.has(id) ? undefined : await call<Info>("users.info", { user: id }).catch(() => undefined);
    const { name, profile } = info?.user ?? {};
    if (name) known.set(id, { id, name: profile?.display_name || profile?.real_name || name, username: name });
    return known.get(id) ?? { id, name: id };
  };
}

export interface ReadContext {
  settings: SlackSettings;
  call: Call;
  /** The bot's user id. */
  me: string;
  senderOf: SenderOf;
  threads: Threads;
}

/** Slack's markup for mentions and links, as plain text. A mention of the bot is left out. */
export async function plainText({ me, senderOf }: ReadContext, markup = ""): Promise<string> {
  const mentioned = new Set(Array.from(markup.matchAll(/<@(\w+)/g), ([, id = ""]) => id));
  mentioned.delete(me);
  const people = await Promise.all([...mentioned].slice(0, MAX_NAMES).map(senderOf));
  const text = markup.replace(/<([^<>|]*)(?:\|([^<>]*))?>( ?)/g, (_, target: string, label = "", space: string) => {
    const [sign, id] = [target.charAt(0), target.slice(1)];
    if (sign === "@") return id === me ? "" : `@${people.find((each) => each.id === id)?.name ?? id}${space}`;
    if (sign === "#") return `#${label || id}${space}`;
    if (sign === "!") return `${label || `@${id}`}${space}`;
    // Slack makes a link of `example.org` too, with what was typed as its label.
    const isTyped = target.replace(/^\w+:(\/\/)?/, "") === label || target === label;
    return `${isTyped ? label : label ? `${label} (${target})` : target}${space}`;
  });
  return text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&").trim();
}

/** For a message that `isFromPerson`. Nothing if it has neither words nor files. */
export async function readMessage(
  context: ReadContext,
  chat: string,
  message: Message,
): Promise<ReadMessage | undefined> {
  const { settings, me, threads } = context;
  const { ts, text: written = "", user = "" } = message;
  const isReply = message.thread_ts !== undefined && message.thread_ts !== ts;
  const thread = isReply ? message.thread_ts : !isDirect(chat) && settings.replyInThread ? ts : undefined;
  const known = threads.find(chat, message.thread_ts ?? ts);

  const typed = await plainText(context, written);
  const isCommand = startsWithCommand(typed, "!");
  const isMentioned = written.includes(`<@${me}`);
  const isOwnThread = isReply && (known?.isOwn || message.parent_user_id === me);
  const addressed =
    isDirect(chat) ||
    isMentioned ||
    isCommand ||
    // In the bot's thread, people can still speak to each other by name.
    (isOwnThread && !written.startsWith("<@")) ||
    (settings.groupPolicy === "allowlist" && !settings.groupRequireMention);

  let quoted = await sharedIn(context, message);
  const attachments = attachmentsOf(message);
  if (!typed && !quoted && attachments.length === 0 && !isMentioned) return undefined;

  const at = timeOf(ts);
  const updatesThread = thread !== undefined && (addressed || settings.groupPolicy === "open") && at > (known?.at ?? 0);
  if (updatesThread && isReply && !known?.isOwn) {
    const earlier = await unseenBefore(context, chat, thread, at, known?.at);
    quoted ??= await quoteOf(context, earlier);
    attachments.push(...earlier.filter(isFromPerson).slice(-1).flatMap(attachmentsOf));
  }
  const input = {
    id: `${chat}:${ts}`,
    address: addressOf(chat, thread),
    sender: await context.senderOf(user),
    text: isCommand ? `/${typed.slice(1)}` : typed,
    addressed,
    quoted,
    attachments,
    partial: written.length >= MAX_TYPED * 0.95,
  };
  const isOwn = !isReply || isOwnThread || isDirect(chat);
  return { input, thread: updatesThread ? { chat, id: thread, at, isOwn } : undefined };
}

/** What a thread holds that its conversation has not had: all that came before, or what others wrote since `since`. */
async function unseenBefore(
  { call, me }: ReadContext,
  chat: string,
  thread: string,
  at: number,
  since = 0,
): Promise<Message[]> {
  const messages = await fetchThread(call, chat, thread, since).catch(() => []);
  const unseen = messages.filter(({ ts, user }) => timeOf(ts) > since && timeOf(ts) < at && !(since && user === me));
  return [...unseen.slice(0, 1), ...unseen.slice(1).slice(-THREAD_CONTEXT)];
}

async function quoteOf(context: ReadContext, messages: Message[]): Promise<Input["quoted"]> {
  const quotes: { from: string; text: string }[] = [];
  for (const { user, text: written, attachments = [] } of messages) {
    // Other apps often say everything in attachments.
    const text = await plainText(context, written || attachments.map((each) => each.text ?? each.fallback).join("\n"));
    if (text) quotes.push({ from: user ? (await context.senderOf(user)).name : "an app", text });
  }
  if (quotes.length <= 1) return quotes[0];
  return { from: "the people in this thread", text: quotes.map(({ from, text }) => `${from}: ${text}`).join("\n") };
}

/** A message that was forwarded with this one, or that it links to. */
async function sharedIn(context: ReadContext, { attachments = [] }: Message): Promise<Input["quoted"]> {
  const shared = attachments.find((each) => each.is_share ?? each.is_msg_unfurl);
  return shared?.text
    ? { from: shared.author_name ?? "someone", text: await plainText(context, shared.text) }
    : undefined;
}

function attachmentsOf({ files = [] }: Message): Attachment[] {
  return files.map(({ id, name = "file", mimetype = "", subtype, size }) => ({
    kind: subtype === "slack_audio" ? "voice" : attachmentKindOf(mimetype),
    name,
    size,
    source: id,
  }));
}
