// Calls Discord's REST API, and turns its failures into `ChannelError`s.
import { DiscordAPIError, HTTPError, type InternalRequest, RateLimitError, REST, type RESTOptions } from "discord.js";
import { ChannelError } from "../../domain/channel.ts";
import { createFetch, type Fetch } from "../../lib/http/fetch.ts";
import { oneLine } from "../../lib/text/clip.ts";
import { askedToPause, ExplainedRefusal, serverFault, unreachable } from "../faults.ts";

export interface DiscordSettings {
  token: string;
  proxy?: string;
  apiRoot?: string;
  allowChannels: string[];
  groupPolicy: string;
}

const REQUEST_MS = 20_000;
const UPLOAD_MS = 300_000;
const CLOCK_JUMP_MS = 2000;

export const BAD_TOKEN =
  "Discord does not accept the bot's token: at https://discord.com/developers/applications choose Bot, then Reset Token, and put the new one in channels.discord.token.";

/** Every message goes out with these: it pings nobody, and Discord fetches none of its links for an embed. */
export const NO_PINGS_OR_EMBEDS = { allowed_mentions: { parse: [] }, flags: 1 << 2 };

/** One attempt at a REST call. It fails with a `ChannelError`. */
export type Call = <T>(
  method: "get" | "post" | "put" | "patch" | "delete",
  route: `/${string}`,
  request?: Pick<InternalRequest, "body" | "files" | "query" | "auth">,
) => Promise<T>;

export function connect({ token, proxy, apiRoot }: DiscordSettings): { call: Call; fetch: Fetch } {
  const fetch = createFetch({ proxy });
  const currentClient = renewedOnClockJump(
    () =>
      new REST({
        api: (apiRoot ?? "https://discord.com/api").replace(/\/+$/, ""),
        makeRequest: fetch as RESTOptions["makeRequest"],
        timeout: UPLOAD_MS,
        // The outbox decides when to try again, and drops progress that has gone stale.
        retries: 0,
        rejectOnRateLimit: () => true,
      }),
  );
  const call: Call = async <T>(...[method, route, request]: Parameters<Call>) => {
    // Unlike the client's own timeout, this covers its queue and the reading of the answer.
    const signal = AbortSignal.timeout(request?.files ? UPLOAD_MS : REQUEST_MS);
    try {
      // The client forgets its token after a 401.
      return (await currentClient()
        .setToken(token)
        [method](route, { ...request, signal })) as T;
    } catch (error) {
      if (!signal.aborted) throw explain(error);
      throw new ChannelError("transient", "Discord did not answer in time.", { mayHaveArrived: true });
    }
  };
  return { call, fetch };
}

/**
 * The client keeps its rate limits as times of day, so after the clock was a year ahead it would wait for a year. It is
 * replaced whenever the clock has jumped.
 */
function renewedOnClockJump(create: () => REST): () => REST {
  const clockOffset = (): number => Date.now() - performance.now();
  let [client, offset] = [create(), clockOffset()];
  return () => {
    if (Math.abs(clockOffset() - offset) > CLOCK_JUMP_MS) {
      client.clearHashSweeper();
      client.clearHandlerSweeper();
      [client, offset] = [create(), clockOffset()];
    }
    return client;
  };
}

function explain(error: unknown): ChannelError {
  if (error instanceof RateLimitError) return askedToPause("Discord", Math.max(error.retryAfter, error.timeToReset));
  if (error instanceof DiscordAPIError) {
    if (error.status === 401) return new ChannelError("setup", BAD_TOKEN);
    const fix = error.status === 403 ? ": check the bot's permissions in that channel" : "";
    const message = `Discord refused the request (${oneLine(error.message)})${fix}.`;
    if (error.status === 408) return new ChannelError("transient", message);
    return error.code ? new ExplainedRefusal(error.code, message) : new ChannelError("rejected", message);
  }
  return error instanceof HTTPError ? serverFault("Discord", `HTTP ${error.status}`) : unreachable("Discord", error);
}
