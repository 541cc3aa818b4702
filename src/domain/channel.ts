// What passes between a chat platform and the rest of nanobot. `channels/definition.ts` has the other half of a channel.

/** Where a reply goes. */
export interface Address {
  /** The name of a channel, or the terminal's: see `isTerminal`. */
  channel: string;
  /** The platform's id of the chat. For someone who has not written yet, it is what `IdRules.directChat` gives. */
  chat: string;
  /** A topic or thread within the chat. Each is a conversation of its own, and they share the chat's audience. */
  thread?: string;
  /** Whatever else the channel needs to reply in that thread, such as a subject. It is stored with the reply. */
  replyTo?: string;
  group: boolean;
}

export interface Sender {
  /** Proven by the platform, and the same person's for good. It may hold any character. */
  id: string;
  /** Chosen by the person, so it proves nothing. */
  name: string;
  username?: string;
}

/** A file that came with a message. It is downloaded only once its sender has been admitted. */
export interface Attachment {
  kind: "photo" | "voice" | "file";
  name: string;
  size?: number;
  /** Whatever the channel needs to download it, also after a restart. Never a secret. */
  source: string;
}

/** A photo is an image in a format that models can read. Any other image is a file. */
export function attachmentKindOf(mediaType: string): "photo" | "file" {
  return /^image\/(png|jpeg|gif|webp)\b/.test(mediaType) ? "photo" : "file";
}

/** One message from a person, as plain data. */
export interface Input {
  /** The same when the platform offers the message again, and unique within the channel. */
  id: string;
  address: Address;
  sender: Sender;
  /** Without the mention of the bot, and with `/cmd@botname` as `/cmd`. */
  text: string;
  /** Whether it is meant for the bot: a direct message, a mention, a reply to the bot or a command. */
  addressed: boolean;
  quoted?: { from: string; text: string };
  forwardedFrom?: string;
  /** The id of an earlier message, of which this is the edited form. */
  edits?: string;
  /** The platform hides who wrote it, so `sender` is a stand-in. `advice` tells them how to be recognised. */
  anonymous?: { advice: string };
  attachments: Attachment[];
  /** More may follow at once: it is one of an album, or as long as the platform lets a message be. */
  partial?: boolean;
  /** It repeats a /secret outside `text`, as in a mail's subject or history, and so is deleted like the command. */
  quotesSecret?: boolean;
}

/** A forward and the comment on it are two messages, at most this far apart. */
export const FORWARD_GAP_MS = 2000;

export interface Button {
  label: string;
  /** At most 64 bytes, which come back in `Listener.press`. */
  data: string;
}

/** As much of a reply as fits in one message, in the platform's markup and, should that be rejected, without. */
export interface Part {
  formatted?: string;
  plain: string;
}

export interface OutgoingFile {
  name: string;
  bytes: Uint8Array;
}

export interface MenuEntry {
  name: string;
  description: string;
}

/** The gateway, as a listening channel sees it. */
export interface Listener {
  /** Stores the message. When it throws, the platform must not be told that the message arrived. */
  receive(input: Input): void;
  /** A button was pressed. Returns the words to show to whoever pressed it. */
  press(sender: Sender, data: string): string;
  /** The platform has given a group a new id. Replies still name the old one, and the channel redirects them. */
  moved(from: string, to: string): void;
  /** Whether someone is let in, for a channel that should not even fetch what a stranger wrote. */
  admits(sender: Sender): boolean;
  /** The people who are let in, with their direct chat where that is known. */
  people(): { id: string; chat?: string }[];
  /** Call it whenever a poll or a heartbeat completes. Without that for two minutes, the channel counts as down. */
  alive(): void;
  /** Positions that the channel wants to keep across restarts. */
  cursors(): Record<string, string>;
  saveCursor(key: string, value: string): void;
}

export interface ChannelLimits {
  /** Calls per second over all chats. */
  perSecond: number;
  /** The most characters in a message. */
  textLength: number;
  /** For how long a send with the same nonce posts nothing new. 0 where the platform has no such thing. */
  nonceMs: number;
  /** The longest pause between two attempts to connect. It is long where the platform rations logins. */
  reconnectMs: number;
  /** With `edit` or `draft`: the least time between two updates of a reply that is being streamed. */
  updateMs?: { direct: number; group: number };
  /** How long a question waits for the owner's answer, where five minutes are too few. */
  answerMs?: number;
  /** With `typing`: how long the sign lasts. */
  typingMs?: number;
  /** With `download`: the largest file that can be received. */
  downloadBytes?: number;
  /** With `sendFile`: the largest file that can be sent. */
  uploadBytes?: number;
}

export interface SendOptions {
  /** At most 25 characters, and the same each time that this send is repeated. */
  nonce: string;
  /** A platform without buttons ignores them: a text that comes with them also says how to answer by typing. */
  buttons?: Button[];
  /** Asks for no notification sound. */
  silent?: boolean;
  /** The message is a preview, which `stream` will update. It is set only at the first attempt with its nonce. */
  streams?: boolean;
}

/**
 * An open channel: transport and formatting. Every call has a deadline, makes one attempt, and fails with a
 * `ChannelError`. The gateway does the retrying and keeps to the rate limits.
 *
 * Only `listen`, `render` and `send` are required. Leave out whatever else the platform cannot do.
 */
export interface Channel {
  name: string;
  limits: ChannelLimits;
  /** Receives until the signal aborts. Rejects when the connection is lost, and may then be called again. */
  listen(listener: Listener, signal: AbortSignal): Promise<void>;
  /** Always the same parts for the same text, which is Markdown unless `format` says otherwise. */
  render(text: string, format?: TextFormat): Part[];
  /** Returns the message's id. */
  send(address: Address, part: Part, options: SendOptions): Promise<string>;

  /** An edit that changes nothing succeeds. Without this and `draft`, a reply is shown only when it is complete. */
  edit?: (address: Address, messageId: string, part: Part, buttons?: Button[]) => Promise<void>;
  /** Updates a preview, where the platform has a better way than `edit`. The finished text still comes by `edit`. */
  stream?: (address: Address, messageId: string, part: Part) => Promise<void>;
  /**
   * For a platform that cannot drop a repeated send: looks in the chat for the message that was sent with this nonce,
   * and returns its id. `since` is the time of that send, if it is known.
   */
  findSent?: (address: Address, nonce: string, since?: number) => Promise<string | undefined>;
  /** Without it, a preview that is no longer needed is edited to "…". */
  remove?: (address: Address, messageId: string) => Promise<void>;
  /**
   * Deletes a person's message, because it holds a key. It may return what they still have to do. Without it, or if it
   * fails, they are asked to delete the message themselves.
   */
  deleteInput?: (input: Input) => Promise<string | void>;
  /** Shows text in a direct chat until the next send replaces it. Its stop button is a `/stop`. */
  draft?: (address: Address, draftId: number, part: Part) => Promise<void>;
  typing?: (address: Address) => Promise<void>;
  /** In place of `typing`: marks the message that is being answered. Returns the call that takes the mark off. */
  markWorking?: (input: Input) => Promise<() => Promise<void>>;
  /** Without it, the `message` tool tells the model that the chat takes no files. */
  sendFile?: (address: Address, file: OutgoingFile, nonce: string, caption?: string) => Promise<void>;
  download?: (attachment: Attachment, signal: AbortSignal) => Promise<Buffer>;
  /** Shows as many of the commands as the platform allows, the first ones first. */
  setMenu?: (entries: MenuEntry[]) => Promise<void>;
}

export type ChannelFault =
  /** Worth another attempt: the network, a deadline, a server error. */
  | "transient"
  /** A rate limit, with `retryAfterMs`. */
  | "limited"
  /** The platform refuses this call: bad markup, a chat or message that is gone, a user who blocked the bot. */
  | "rejected"
  /** Another program is receiving for this bot. */
  | "conflict"
  /** The token or a setting is refused. The owner has to fix it, unless the platform erred, so it is tried again. */
  | "setup";

export interface FaultDetails {
  retryAfterMs?: number;
  /** The request went out and no answer came back, so the platform may have acted on it. */
  mayHaveArrived?: boolean;
}

/** The message is one plain sentence with the cause and, where there is one, the fix. */
export class ChannelError extends Error {
  readonly fault: ChannelFault;
  readonly retryAfterMs: number | undefined;
  readonly mayHaveArrived: boolean;

  constructor(fault: ChannelFault, message: string, { retryAfterMs, mayHaveArrived = false }: FaultDetails = {}) {
    super(message);
    this.fault = fault;
    this.retryAfterMs = retryAfterMs;
    this.mayHaveArrived = mayHaveArrived;
  }
}

/** Whether a request failed before it had a connection, and so cannot have arrived. */
export function failedToConnect(error: unknown): boolean {
  if (error instanceof AggregateError) return error.errors.every(failedToConnect);
  return error instanceof Error && "syscall" in error && ["connect", "getaddrinfo"].includes(String(error.syscall));
}

/** The id of the conversation that is held at an address: `<channel>:<chat>`, or `<channel>:<chat>:topic:<thread>`. */
export function conversationAt({ channel, chat, thread }: Address): string {
  const part = (id: string): string => escapeId(id).replaceAll(":", "%3A");
  return thread ? `${channel}:${part(chat)}:topic:${part(thread)}` : `${channel}:${part(chat)}`;
}

/** A platform's id as a part of a stored key. In those keys `#` is a separator (see `laneOf`), so it is spelled out. */
export function escapeId(id: string): string {
  return id.replace(/[%#\p{Cc}]/gu, encodeURIComponent);
}

/** How a text is to be read: as a model's Markdown, as one of our own notices (see `noticeLines`), or as it is. */
export type TextFormat = "markdown" | "notice" | "plain";

export const TERMINAL_CHANNEL = "cli";

/** Whether an address is a terminal's, and not a chat on a platform. */
export function isTerminal(address: Address): boolean {
  return address.channel === TERMINAL_CHANNEL;
}

/** The cursors whose keys begin with `prefix`, each by the rest of its key. Those that have been cleared are left out. */
export function cursorsUnder(cursors: Record<string, string>, prefix: string): [name: string, value: string][] {
  return Object.entries(cursors).flatMap(([key, value]) =>
    key.startsWith(prefix) && value ? [[key.slice(prefix.length), value]] : [],
  );
}
