// Calls Slack's Web API, and turns its failures into `ChannelError`s.
import {
  LogLevel,
  type Logger as SlackLogger,
  WebAPIHTTPError,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebAPIRequestError,
  WebClient,
} from "@slack/web-api";
import { ChannelError } from "../../domain/channel.ts";
import { createFetch, type Fetch } from "../../lib/http/fetch.ts";
import { askedToPause, ExplainedRefusal, httpFailure, serverFault, unreachable } from "../faults.ts";

export interface SlackSettings {
  appToken: string;
  botToken: string;
  proxy?: string;
  apiRoot?: string;
  groupPolicy: "mention" | "open" | "allowlist";
  groupAllowFrom: string[];
  groupRequireMention: boolean;
  replyInThread: boolean;
  reactEmoji: string;
  dm: { enabled: boolean };
}

/** A message, as events and histories give it. */
export interface Message {
  ts: string;
  subtype?: string;
  user?: string;
  bot_id?: string;
  text?: string;
  thread_ts?: string;
  parent_user_id?: string;
  latest_reply?: string;
  edited?: { ts: string };
  blocks?: { block_id?: string }[];
  files?: { id: string; name?: string; mimetype?: string; subtype?: string; size?: number }[];
  /** Shared messages, the previews of links, and what other apps post. */
  attachments?: {
    is_msg_unfurl?: boolean;
    is_share?: boolean;
    author_name?: string;
    text?: string;
    fallback?: string;
  }[];
}

/** One attempt at a method. It fails with a `ChannelError`. */
export type Call = <T>(method: string, params?: Record<string, unknown>) => Promise<T>;

export interface SlackApi {
  call: Call;
  fetch: Fetch;
  /** A new address for the socket. Each works once. */
  socketUrl(): Promise<string>;
  /** The id of the bot's direct chat with someone. */
  directChat(user: string): Promise<string>;
}

const REQUEST_MS = 20_000;
const PAGE = 200;

const TOKEN_FIXES = {
  appToken: "under Basic Information, generate an App-Level Token (xapp-…) with the scope connections:write",
  botToken: "under Install App, copy the Bot User OAuth Token (xoxb-…)",
};
const BAD_TOKEN = /^(invalid_auth|not_authed|account_inactive|token_revoked|token_expired|not_allowed_token_type)$/;
const SERVER_FAULT = /^(internal_error|fatal_error|service_unavailable|request_timeout)$/;
const FIXES: Record<string, string> = {
  not_in_channel: ": invite the bot to that channel",
  channel_not_found: ": the chat is gone, or the bot is not in it",
  messages_tab_disabled: ": turn on the Messages Tab under App Home",
};

/** The libraries would print to the console what is reported through errors anyway. */
export const SILENT_LOGGER: SlackLogger = {
  debug() {},
  info() {},
  warn() {},
  error() {},
  setLevel() {},
  setName() {},
  getLevel: () => LogLevel.ERROR,
};

/** The gateway decides when to try again. A post that the library repeated would be shown twice. */
export const ONE_ATTEMPT = { retryConfig: { retries: 0 }, rejectRateLimitedCalls: true };

export function connect(settings: SlackSettings): SlackApi {
  const fetch = createFetch({ proxy: settings.proxy });
  function callWith(key: keyof typeof TOKEN_FIXES): Call {
    const options = {
      ...ONE_ATTEMPT,
      slackApiUrl: settings.apiRoot,
      timeout: REQUEST_MS,
      logger: SILENT_LOGGER,
      fetch,
    };
    const client = new WebClient(settings[key], options);
    return async <T>(method: string, params = {}) => {
      try {
        return (await client.apiCall(method, params)) as T;
      } catch (error) {
        throw explain(error, key);
      }
    };
  }
  const [call, callAsApp] = [callWith("botToken"), callWith("appToken")];
  const directChats = new Map<string, string>();

  return {
    call,
    fetch,
    socketUrl: async () => (await callAsApp<{ url: string }>("apps.connections.open")).url,
    async directChat(user) {
      type Opened = { channel: { id: string } };
      const id = directChats.get(user) ?? (await call<Opened>("conversations.open", { users: user })).channel.id;
      directChats.set(user, id);
      return id;
    },
  };
}

function explain(error: unknown, key: keyof typeof TOKEN_FIXES): ChannelError {
  if (error instanceof WebAPIRateLimitedError) return askedToPause("Slack", error.retryAfter * 1000);
  if (error instanceof WebAPIHTTPError) return httpFailure("Slack", error.statusCode);
  if (!(error instanceof WebAPIPlatformError)) {
    return unreachable("Slack", error instanceof WebAPIRequestError ? error.original : error);
  }
  const { error: code, needed } = error.data as { error: string; needed?: string };
  // The library puts a whole page here, if that is what came back.
  if (!/^\w{1,80}$/.test(code)) return unreachable("Slack", "something else answered in its place");
  if (code === "ratelimited") return askedToPause("Slack", (error.data.response_metadata?.retryAfter ?? 5) * 1000);
  if (SERVER_FAULT.test(code)) return serverFault("Slack", code);
  if (BAD_TOKEN.test(code) || key === "appToken") {
    const fix = `in your app at https://api.slack.com/apps, ${TOKEN_FIXES[key]}, and put it in channels.slack.${key}`;
    const name = key === "appToken" ? "app token" : "bot token";
    return new ChannelError("setup", `Slack does not accept the ${name} (${code}): ${fix}.`);
  }
  const fix = needed ? `: add the scope ${needed} under OAuth & Permissions, and install the app again` : FIXES[code];
  return new ExplainedRefusal(code, `Slack refused the request (${code})${fix ?? ""}.`);
}

/** Every page of a listing, or those up to the first one that `isEnough`. */
export async function listAll<Item>(
  call: <T>(method: string, params: Record<string, unknown>) => Promise<T | undefined>,
  [method, field]: [string, "messages" | "channels"],
  params: Record<string, unknown>,
  isEnough: (page: Item[]) => boolean = () => false,
): Promise<Item[]> {
  type Page = Partial<Record<typeof field, Item[]>> & { response_metadata?: { next_cursor?: string } };
  const items: Item[] = [];
  for (let cursor: string | undefined; ;) {
    const page: Page | undefined = await call<Page>(method, { ...params, limit: PAGE, cursor });
    items.push(...(page?.[field] ?? []));
    cursor = page?.response_metadata?.next_cursor;
    if (!cursor || isEnough(page?.[field] ?? [])) return items;
  }
}

type PageCall = Parameters<typeof listAll>[0];

/** A chat's latest page of messages, and as many more as reach back to `since`. Newest first, and without replies. */
export function fetchHistory(call: PageCall, channel: string, since: number): Promise<Message[]> {
  const reachesBack = (page: Message[]): boolean => timeOf(page.at(-1)?.ts) <= since;
  return listAll(call, ["conversations.history", "messages"], { channel }, reachesBack);
}

/** A thread's first message, and its replies after `since`. Oldest first. */
export function fetchThread(call: PageCall, channel: string, ts: string, since = 0): Promise<Message[]> {
  const oldest = since > 0 ? (since / 1000).toFixed(6) : undefined;
  return listAll(call, ["conversations.replies", "messages"], { channel, ts, oldest });
}

/** A message's id is also its time. This gives it in milliseconds. */
export function timeOf(ts = "0"): number {
  return Number(ts) * 1000;
}
