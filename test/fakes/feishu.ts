// A loopback Feishu, API and long connection, with one tenant and the users' side of it for tests to play.
import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { startEventSocket } from "./event-socket.ts";
import { ALICE, APP_ID, BOT, createWorld, FeishuChat } from "./feishu-chat.ts";
import { decodeFrame, encodeFrame } from "./feishu-frames.ts";
import { check, feishuRoutes, type Params, type Permissions } from "./feishu-routes.ts";
import { createPlatform, TooManyRequests } from "./platform.ts";
import { demand, type Incoming, parseForm, Refusal, sendJson, serve } from "./server.ts";
import { until } from "./until.ts";

export { ALICE, BOB } from "./feishu-chat.ts";

export interface FeishuOptions extends Partial<Permissions> {
  redelivers?: boolean;
  /** A header that the test's proxy adds. Requests without it are refused. */
  proxyHeader?: string;
  /** Where the bot is told to open its socket, if not at the fake itself. */
  socketUrl?: string;
  retain?: boolean;
}

const CLIENT_CONFIG = { PingInterval: 120, ReconnectCount: -1, ReconnectInterval: 120, ReconnectNonce: 30 };

export async function startFeishu(options: FeishuOptions = {}) {
  const settings = { redelivers: true, cardKit: true, groupMessages: true, retain: true, ...options };
  const appSecret = "fakeFeishuSecret0123456789abcdef";
  const tokens = new Set<string>();
  const { perform, ...platform } = createPlatform<Params>(settings.retain);

  const { server, url, close } = await serve((request, response) =>
    handle(request, response).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
      const { status, code, message: msg } = error;
      if (error instanceof TooManyRequests) {
        return sendJson(response, 429, { code: 99991400, msg }, { "x-ogw-ratelimit-reset": error.retryAfter });
      }
      if (code === undefined) response.writeHead(status).end(msg);
      else sendJson(response, status, { code, msg });
    }),
  );
  const socket = startEventSocket<unknown>(server, {
    redelivers: () => settings.redelivers,
    received(client, bytes) {
      const { method, headers, payload } = decodeFrame(bytes);
      const pong = { method, headers: { type: "pong" }, payload: Buffer.from(JSON.stringify(CLIENT_CONFIG)) };
      if (method === 0) return client.send(encodeFrame(pong));
      const { code, data } = JSON.parse(String(payload));
      if (code === 200) socket.acknowledge(headers.message_id, data && JSON.parse(String(Buffer.from(data, "base64"))));
    },
  });

  /** Each event goes in two pieces, as a large one does. */
  function push(event_type: string, event: object) {
    const whole = Buffer.from(JSON.stringify({ schema: "2.0", header: { event_id: randomUUID(), event_type }, event }));
    return socket.push((message_id) =>
      [whole.subarray(0, 100), whole.subarray(100)].map((payload, seq) =>
        encodeFrame({ method: 1, headers: { type: "event", message_id, sum: "2", seq: String(seq) }, payload }),
      ),
    );
  }
  const world = createWorld(push, () => settings.groupMessages);
  const { routes, pings, closeStreams } = feishuRoutes(world, settings);

  /** These answer without `data` around their fields, or need no token. */
  const special: Record<string, [name: string, work: (params: Params) => object]> = {
    "POST /auth/v3/tenant_access_token/internal": [
      "token",
      ({ app_id, app_secret }) => {
        demand(app_id === APP_ID && app_secret === appSecret, "app secret invalid", 200, 10014);
        const token = `t-${randomUUID()}`;
        tokens.add(token);
        return { tenant_access_token: token, expire: 7200 };
      },
    ],
    "POST /callback/ws/endpoint": [
      "endpoint",
      ({ AppID, AppSecret }) => {
        demand(AppID === APP_ID && AppSecret === appSecret, "auth failed", 200, 514);
        const URL = `${settings.socketUrl ?? url.replace("http", "ws")}/ws/v2?ticket=${socket.ticket()}&device_id=1&service_id=1`;
        return { data: { URL, ClientConfig: CLIENT_CONFIG } };
      },
    ],
    "GET /bot/v3/info": ["bot", () => ({ bot: { open_id: BOT.id, app_name: BOT.name, activate_status: 2 } })],
  };
  const patterns = routes.map(([name, path, work]) => ({
    name,
    work,
    pattern: new RegExp(`^${path.replace(/:(\w+)/g, "(?<$1>[^/]+)")}$`),
  }));

  async function handle(request: Incoming, response: ServerResponse) {
    const {
      method,
      url: { pathname, searchParams },
      headers,
    } = request;
    const endpoint = `${method} ${pathname.replace(/^\/open-apis/, "")}`;
    const route = patterns.find(({ pattern }) => pattern.test(endpoint));
    const [name, work] = special[endpoint] ?? [route?.name ?? endpoint];
    const { fields, files } = parseForm(request);
    const params = { ...fields, ...Object.fromEntries(searchParams), ...route?.pattern.exec(endpoint)?.groups };
    const result = await perform(name, params, response, () => {
      demand(!settings.proxyHeader || headers[settings.proxyHeader], "The request bypassed the proxy", 403);
      demand(work ?? route, "404 page not found", 404);
      const isLogin = name === "token" || name === "endpoint";
      check(
        isLogin || tokens.has(headers.authorization?.slice("Bearer ".length) ?? ""),
        99991663,
        "Invalid access token",
      );
      return work ? work(params) : route!.work(params, files);
    });
    if (Buffer.isBuffer(result)) response.end(result);
    else sendJson(response, 200, { code: 0, msg: "success", ...(work ? (result as object) : { data: result ?? {} }) });
  }

  return {
    ...platform,
    url,
    bot: BOT,
    token: appSecret,
    /** The options, which a test may change while the server runs. */
    settings,
    /** The product's `channels.feishu`, open to Alice. */
    config: { enabled: true, appId: APP_ID, appSecret, apiRoot: url, allowFrom: [ALICE.id] },
    pings,
    closeStreams,
    expireTokens: () => tokens.clear(),
    counts: socket.counts,
    unacknowledged: socket.unacknowledged,
    get online() {
      return socket.sockets.length > 0;
    },
    connected: () => until(() => socket.sockets.length > 0),
    disconnect: socket.disconnect,
    /** Announces a message once more, as a new event. */
    redeliver: world.announce,
    direct: (user = ALICE) => new FeishuChat(world, world.direct(user), user),
    group: (id = "oc_family", { hasTopics = false } = {}) =>
      new FeishuChat(world, world.room(id, { hasTopics }), ALICE),
    close() {
      socket.disconnect();
      return close();
    },
  };
}

export type FakeFeishu = Awaited<ReturnType<typeof startFeishu>>;
