// Calls Telegram's Bot API, and turns its failures into `ChannelError`s.
// grammY's web build is the same client without node-fetch, and a bundler can drop the parts that we never call.
import { json } from "node:stream/consumers";
import { Api, GrammyError, HttpError } from "grammy/web";
import { ChannelError, failedToConnect } from "../../domain/channel.ts";
import { describeError } from "../../lib/errors.ts";
import { createFetch, type Fetch } from "../../lib/http/fetch.ts";
import { sendRequest } from "../../lib/http/request.ts";

export interface TelegramSettings {
  token: string;
  proxy?: string;
  apiRoot?: string;
}

export const POLL_SECONDS = 25;
const DEADLINE_SECONDS = { request: 20, poll: POLL_SECONDS + 10, upload: 300 };

/** One attempt at a Bot API call. It fails with a `ChannelError` that never holds the token. */
export type Call = <T>(work: (api: Api) => Promise<T>, kind?: keyof typeof DEADLINE_SECONDS) => Promise<T>;

/** `onUpgrade` is called when a call fails because its group has become a supergroup. */
export function connect(
  { token, proxy, apiRoot }: TelegramSettings,
  onUpgrade?: (group: number, supergroup: number) => void,
): { call: Call; fetch: Fetch; filesUrl: string } {
  const root = (apiRoot ?? "https://api.telegram.org").replace(/\/+$/, "");
  const fetch = createFetch({ proxy });
  const apiFetch = jsonFetch(proxy, fetch) as Fetch;
  const call: Call = async (work, kind = "request") => {
    try {
      return await work(new Api(token, { apiRoot: root, fetch: apiFetch, timeoutSeconds: DEADLINE_SECONDS[kind] }));
    } catch (error) {
      if (error instanceof GrammyError && error.parameters.migrate_to_chat_id) {
        onUpgrade?.(Number(error.payload.chat_id), error.parameters.migrate_to_chat_id);
      }
      const { fault, message, retryAfterMs, mayHaveArrived } = explain(error);
      throw new ChannelError(fault, message.replaceAll(token, "<token>"), { retryAfterMs, mayHaveArrived });
    }
  };
  return { call, fetch, filesUrl: `${root}/file/bot${token}` };
}

/** grammY reads only the JSON of an answer. So only an upload needs Node's fetch classes, which take 25 ms to load. */
function jsonFetch(
  proxy: string | undefined,
  forUploads: Fetch,
): (url: string, init: RequestInit) => Promise<Pick<Response, "json">> {
  return async (url, init) => {
    const { method, body, signal } = init;
    if (typeof body !== "string") return forUploads(url, init);
    const headers = init.headers as Record<string, string>;
    const answer = await sendRequest(url, { method, headers, body, signal: signal ?? undefined, proxy });
    return { json: () => json(answer) };
  };
}

/** grammY declares the signal of the polyfill that its Node build uses. */
export function apiSignal(signal: AbortSignal): Parameters<Api["getMe"]>[0] {
  return signal as Parameters<Api["getMe"]>[0];
}

function explain(error: unknown): ChannelError {
  // A proxy may answer with JSON of its own.
  if (!(error instanceof GrammyError) || !error.description) {
    const cause = error instanceof HttpError ? error.error : error;
    const words = cause instanceof SyntaxError ? "the answer was not the Bot API's" : describeError(cause);
    return new ChannelError("transient", `Telegram could not be reached (${words}).`, {
      mayHaveArrived: !failedToConnect(cause),
    });
  }
  const { error_code: status, description, parameters, method } = error;
  // A malformed token gets a 404, but so does a method that an older Bot API server lacks.
  if (status === 401 || (status === 404 && method === "getMe")) {
    return new ChannelError(
      "setup",
      "Telegram does not accept the bot's token: copy it again from @BotFather into channels.telegram.token.",
    );
  }
  if (status === 409) {
    return new ChannelError(
      "conflict",
      description.includes("webhook")
        ? "A webhook takes this Telegram bot's messages: open https://api.telegram.org/bot<token>/deleteWebhook to remove it, or make another bot with @BotFather."
        : "Another program is receiving this Telegram bot's messages: stop it, or make another bot with @BotFather.",
    );
  }
  // The next attempt goes to the new id. A message that is in the old group stays out of reach.
  if (parameters.migrate_to_chat_id && method.startsWith("send")) {
    return new ChannelError("transient", "The Telegram group has become a supergroup.");
  }
  if (status === 429) {
    const seconds = parameters.retry_after ?? 1;
    return new ChannelError("limited", `Telegram asks for a pause of ${seconds} s.`, { retryAfterMs: seconds * 1000 });
  }
  if (status < 500 && status !== 408 && !(status === 404 && method === "sendMessage")) {
    return new ChannelError("rejected", `Telegram refused the request (${description.replace("Bad Request: ", "")}).`);
  }
  // A 504 comes from Telegram's front end, while the server behind it may still carry out the request.
  return new ChannelError("transient", `Telegram has a fault of its own (${description}).`, {
    mayHaveArrived: status === 504,
  });
}
