// `POST /hooks/NAME`: checks the hook's secret, drops repeats, keeps to the limits, and stores the run.
import { createHmac } from "node:crypto";
import { hookOrigin, isRepeatedRequest, startHookRun, waitingHookRuns } from "../../assistant/schedule/hooks.ts";
import { notifyDaily, ownersChat, quoted } from "../../assistant/schedule/notices.ts";
import { callerNamed, readCallers } from "../../config/callers.ts";
import type { Hook, Payload } from "../../domain/callers.ts";
import { hashOfKey } from "../../lib/credentials.ts";
import { MINUTE_MS } from "../../lib/durations.ts";
import { clip } from "../../lib/text/clip.ts";
import { decodeText, NotTextError } from "../../lib/text/decode.ts";
import { bearerOf, defineRoute, HttpError, type RouteCall, type Guard, type Route } from "./route.ts";

const MAX_BODY_BYTES = 2 ** 20;
/** Both limits apply to each hook separately. */
const MAX_PER_MINUTE = 60;
const MAX_WAITING = 100;

/** The headers in which senders name a request, so that a repeat can be told from a new one. */
const ID_HEADERS = ["idempotency-key", "x-github-delivery", "x-gitea-delivery", "webhook-id"];
const EVENT_HEADERS = ["x-github-event", "x-gitea-event", "x-gitlab-event"];

const HOOK: Guard<Hook> = {
  name: "hook",
  async identify(call) {
    const { req } = call.context;
    const hook = callerNamed(readCallers(call.services().assistant.config.paths.state).hooks, req.param("name") ?? "");
    if (!hook) return undefined;
    if (isSameSecret(bearerOf(call), hook.secret)) return hook;
    const signature = req.header("x-hub-signature-256");
    if (!signature) return undefined;
    const expected = createHmac("sha256", hook.secret).update(await call.body());
    return isSameSecret(signature.toLowerCase(), `sha256=${expected.digest("hex")}`) ? hook : undefined;
  },
  // It does not say which, so that nobody can find out what hooks there are.
  refusal:
    'There is no such hook, or the secret is wrong. Send it as "Authorization: Bearer SECRET", or sign the body with it in X-Hub-Signature-256.',
};

/** Hashes are compared, so the time that it takes tells nothing about the secret. */
function isSameSecret(offered: string, secret: string): boolean {
  return hashOfKey(offered) === hashOfKey(secret);
}

export const HOOK_ROUTES: Route[] = [
  defineRoute({
    method: "POST",
    path: "/hooks/:name",
    needs: HOOK,
    maxBodyBytes: MAX_BODY_BYTES,
    async handle(call, hook) {
      const { context } = call;
      const bytes = await call.body();
      // Nothing below waits, so of two copies that arrive together only one is stored.
      const { assistant, gateway } = call.services();
      assistant.reload();
      const ids = ID_HEADERS.flatMap((name) => context.req.header(name) || []);
      if (isRepeatedRequest(assistant.db, hook, ids)) return context.json({ status: "duplicate" }, 200);
      const recent = requireUnderLimits(call, hook);
      if (context.req.header("x-github-event") === "ping") {
        gateway.queue.frontend.post(hookOrigin(hook), { kind: "notice", text: "GitHub can reach this hook." });
      } else startHookRun(assistant, gateway.queue, hook, payloadOf(call, bytes), ids);
      recent.push(performance.now());
      return context.json({ status: "accepted" }, 202);
    },
  }),
];

/** By hook, when each request of the last minute was accepted. */
const createArrivals = (): Map<string, number[]> => new Map();

/** Throws if the hook is at a limit. Otherwise returns its arrivals, for the caller to add this one. */
function requireUnderLimits({ context, serverState, services }: RouteCall, hook: Hook): number[] {
  const { assistant, gateway } = services();
  const now = performance.now();
  const arrivals = serverState(createArrivals);
  const recent = (arrivals.get(hook.id) ?? []).filter((at) => at > now - MINUTE_MS);
  arrivals.set(hook.id, recent);

  const isTooFast = recent.length >= MAX_PER_MINUTE;
  if (!isTooFast && waitingHookRuns(assistant.db, hook) < MAX_WAITING) return recent;
  const limit = isTooFast ? `${MAX_PER_MINUTE} requests a minute` : `${MAX_WAITING} waiting runs`;
  const waitMs = MINUTE_MS - (isTooFast ? now - (recent[0] ?? now) : 0);
  // Not every sender tries again, so the owner has to know.
  const news = `The hook ${quoted(hook.name)} has reached its limit of ${limit}, so I am refusing some requests.`;
  assistant.db.eventually(() => notifyDaily(assistant, gateway.queue, ownersChat(assistant), `full:${hook.id}`, news));
  context.header("retry-after", String(Math.ceil(waitMs / 1000)));
  throw new HttpError(429, `This hook has reached its limit of ${limit}. Send the request again later.`);
}

function payloadOf({ context: { req } }: RouteCall, bytes: Buffer): Payload {
  const event = EVENT_HEADERS.map((name) => req.header(name)).find(Boolean);
  let body: string;
  try {
    body = decodeText(bytes, "The request's body", "Send it as UTF-8, and not compressed.");
  } catch (error) {
    throw error instanceof NotTextError ? new HttpError(415, error.message) : error;
  }
  // Unless it is told to send JSON, GitHub sends it as the only field of a form.
  const isForm = req.header("content-type")?.startsWith("application/x-www-form-urlencoded");
  if (isForm && /^payload=[^&]*$/.test(body)) body = new URLSearchParams(body).get("payload") ?? body;
  return { body, event: event && clip(event, 60) };
}
