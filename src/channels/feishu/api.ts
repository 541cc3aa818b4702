// Calls Feishu's API, and turns its failures into `ChannelError`s.
import { ChannelError } from "../../domain/channel.ts";
import { MINUTE_MS } from "../../lib/durations.ts";
import { createFetch, type Fetch } from "../../lib/http/fetch.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { isRecord, parseIfJson } from "../../lib/text/keys.ts";
import { askedToPause, ExplainedRefusal, httpFailure, beforePosting, serverFault, unreachable } from "../faults.ts";

export interface FeishuSettings {
  appId: string;
  appSecret: string;
  domain: "feishu" | "lark";
  proxy?: string;
  apiRoot?: string;
  groupPolicy: string;
  reactEmoji: string;
}

/** One attempt at a route under `/open-apis/`. It gives the answer's `data`, or fails with a `ChannelError`. */
export type Call = <T>(method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE", route: string, body?: object) => Promise<T>;

/** The answer that tells the SDK where to open its socket. */
export interface SocketEndpoint {
  data: { URL: string };
}

export interface FeishuApi {
  /** "Feishu" or "Lark". */
  name: string;
  call: Call;
  /** Fetches a route under `/open-apis/` as the bot, for a file. */
  fetchFile: Fetch;
  endpoint(): Promise<SocketEndpoint>;
  bot(): Promise<{ open_id: string; app_name: string; activate_status?: number }>;
}

const DOMAINS = {
  feishu: { name: "Feishu", root: "https://open.feishu.cn" },
  lark: { name: "Lark", root: "https://open.larksuite.com" },
};
const REQUEST_MS = 20_000;
const UPLOAD_MS = 300_000;
/** A token is renewed this long before it ends. */
const RENEW_MS = 5 * MINUTE_MS;

const STALE_TOKEN = [99991661, 99991663, 99991668];
const RATE_LIMITED = [99991400, 230020];
/** "System busy", internal errors, and a message that is still being sent. */
const TRANSIENT_CODES = [1, 1500, 2200, 55001, 230049, 1000040343];
const TOO_MANY_CONNECTIONS = 1000040350;

export function connect({ appId, appSecret, domain, proxy, apiRoot }: FeishuSettings): FeishuApi {
  const { name, root: site } = DOMAINS[domain];
  const root = (apiRoot ?? site).replace(/\/+$/, "");
  const fetch = createFetch({ proxy });

  async function request<T>(method: string, path: string, body?: object, token?: string): Promise<T> {
    const isUpload = body instanceof FormData;
    const headers = {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(body && !isUpload && { "content-type": "application/json; charset=utf-8" }),
    };
    const signal = AbortSignal.timeout(isUpload ? UPLOAD_MS : REQUEST_MS);
    let response: Response;
    let answer: unknown;
    try {
      response = await fetch(root + path, { method, headers, signal, body: isUpload ? body : JSON.stringify(body) });
      answer = parseIfJson(await response.text());
    } catch (error) {
      throw unreachable(name, signal.aborted ? "it did not answer in time" : error);
    }
    const { code, msg } = isRecord(answer) ? answer : {};
    if (code === 0) return answer as T;
    throw explain(name, response, typeof code === "number" ? code : undefined, clip(oneLine(String(msg)), 400));
  }

  /** For the two requests that carry the app's id and secret. */
  async function logIn<T>(path: string, body: object): Promise<T> {
    const where = `copy the App ID and App Secret from ${site}/app into channels.feishu.appId and channels.feishu.appSecret`;
    // The SDK takes no other form, and would only fall silent.
    if (!/^cli_[\da-f]{16}$/i.test(appId)) {
      throw new ChannelError("setup", `An app id is cli_ and 16 hexadecimal digits: ${where}.`);
    }
    return beforePosting(request<T>("POST", path, body)).catch((error: unknown) => {
      if (!(error instanceof ExplainedRefusal)) throw error;
      if (error.code === TOO_MANY_CONNECTIONS) {
        throw new ChannelError(
          "conflict",
          `${name} takes no more connections for this app: stop the other programs that use it.`,
        );
      }
      const other = domain === "lark" ? "feishu" : "lark";
      const otherDomainHint = `If the app is at ${DOMAINS[other].root}, put "${other}" in channels.feishu.domain`;
      throw new ChannelError(
        "setup",
        `${name} does not accept the app (code ${error.code}): ${where}. ${otherDomainHint}.`,
      );
    });
  }

  let token: { value: string; renewAt: number } | undefined;
  async function currentToken(): Promise<string> {
    if (token && performance.now() < token.renewAt) return token.value;
    type Grant = { tenant_access_token: string; expire: number };
    const path = "/open-apis/auth/v3/tenant_access_token/internal";
    const grant = await logIn<Grant>(path, { app_id: appId, app_secret: appSecret });
    token = { value: grant.tenant_access_token, renewAt: performance.now() + grant.expire * 1000 - RENEW_MS };
    return token.value;
  }

  /** A token can end early, as when the machine slept. Nothing was done then, so the request is made once more. */
  async function asBot<T>(...[method, route, body]: Parameters<Call>): Promise<T> {
    const attempt = async (): Promise<T> => request<T>(method, `/open-apis/${route}`, body, await currentToken());
    return attempt().catch((error: unknown) => {
      if (!(error instanceof ExplainedRefusal && STALE_TOKEN.includes(Number(error.code)))) throw error;
      token = undefined;
      return attempt();
    });
  }

  return {
    name,
    call: async <T>(...call: Parameters<Call>) => (await asBot<{ data: T }>(...call)).data,
    async fetchFile(route, init) {
      const headers = { authorization: `Bearer ${await currentToken()}` };
      return fetch(`${root}/open-apis/${route as string}`, { ...init, headers });
    },
    endpoint: () => logIn("/callback/ws/endpoint", { AppID: appId, AppSecret: appSecret }),
    async bot() {
      type Info = { bot: Awaited<ReturnType<FeishuApi["bot"]>> };
      const { bot } = await asBot<Info>("GET", "bot/v3/info").catch((error: unknown) => {
        if (!(error instanceof ExplainedRefusal)) throw error;
        throw new ChannelError("setup", `${error.message} At ${site}/app, add the Bot feature and publish a version.`);
      });
      return bot;
    },
  };
}

function explain(name: string, { status, headers }: Response, code: number | undefined, msg: string): ChannelError {
  if (status === 429 || RATE_LIMITED.includes(code ?? 0)) {
    return askedToPause(name, (Number(headers.get("x-ogw-ratelimit-reset")) || 1) * 1000);
  }
  if (code === undefined) {
    return status >= 400 ? httpFailure(name, status) : unreachable(name, "something else answered in its place");
  }
  if (status >= 500 || TRANSIENT_CODES.includes(code)) return serverFault(name, `code ${code}`);
  return new ExplainedRefusal(code, `${name} refused the request (code ${code}: ${msg}).`);
}

/** The items on every page of a listing, or on those up to the first one that `isEnough`. */
export async function listAll<Item>(
  get: <T>(route: string) => Promise<T | undefined>,
  route: string,
  query: Record<string, string>,
  isEnough: (page: Item[]) => boolean = () => false,
): Promise<Item[]> {
  type Page = { items?: Item[]; has_more?: boolean; page_token?: string };
  const items: Item[] = [];
  const params = new URLSearchParams({ ...query, page_size: "50" });
  for (;;) {
    const page = await get<Page>(`${route}?${params.toString()}`);
    items.push(...(page?.items ?? []));
    if (!page?.has_more || !page.page_token || isEnough(page.items ?? [])) return items;
    params.set("page_token", page.page_token);
  }
}
