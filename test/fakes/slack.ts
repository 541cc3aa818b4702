// A loopback Slack, Web API and Socket Mode, with one workspace and the users' side of it for tests to play.
import type { ServerResponse } from "node:http";
import { startEventSocket } from "./event-socket.ts";
import { createPlatform, TooManyRequests } from "./platform.ts";
import { demand, type Incoming, Refusal, sendJson, serve } from "./server.ts";
import { ALICE, BOT, createWorld, SlackChat } from "./slack-chat.ts";
import { check, type Params, slackMethods } from "./slack-methods.ts";
import { until } from "./until.ts";

export { ALICE, BOB } from "./slack-chat.ts";

export interface SlackOptions {
  /** What the app may do. Everything, if absent. */
  scopes?: string[];
  redelivers?: boolean;
  pageSize?: number;
  /** A header that the test's proxy adds. Requests without it are refused. */
  proxyHeader?: string;
  /** Where the bot is told to open its socket, if not at the fake itself. */
  socketUrl?: string;
  retain?: boolean;
}

export async function startSlack(options: SlackOptions = {}) {
  const settings = { redelivers: true, pageSize: 200, retain: true, ...options };
  const [appToken, botToken] = ["xapp-1-A0APP-fake-app-token", "xoxb-1-fake-bot-token"];
  const { perform, ...platform } = createPlatform<Params>(settings.retain);

  const { server, url, close } = await serve((request, response) =>
    handle(request, response).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
      if (error instanceof TooManyRequests) {
        return sendJson(response, 429, { ok: false, error: "ratelimited" }, { "retry-after": error.retryAfter });
      }
      const [code, needed] = error.message.split(" ");
      if (error.status === 200) sendJson(response, 200, { ok: false, error: code, needed });
      else response.writeHead(error.status).end(error.message);
    }),
  );
  const socket = startEventSocket<{ text?: string }>(server, {
    redelivers: () => settings.redelivers,
    opened: (opened, count) => opened.send(JSON.stringify({ type: "hello", num_connections: count })),
    received(_socket, data) {
      const { envelope_id, payload } = JSON.parse(String(data));
      socket.acknowledge(envelope_id, payload ?? {});
    },
  });
  const world = createWorld((type, payload) =>
    socket.push((envelope_id) => [JSON.stringify({ type, envelope_id, payload })]),
  );
  const { methods, pings, unfurls } = slackMethods(
    world,
    () => url,
    () => settings.pageSize,
  );

  async function handle({ url: { pathname }, headers, body }: Incoming, response: ServerResponse) {
    const [, area, name = ""] = pathname.split("/");
    const params = area === "api" ? Object.fromEntries(new URLSearchParams(String(body))) : {};
    const token = headers.authorization?.replace("Bearer ", "");
    const result = await perform(area === "api" ? name : area, params, response, () => {
      demand(!settings.proxyHeader || headers[settings.proxyHeader], "The request bypassed the proxy", 403);
      if (area === "upload") return void (world.files.get(name)!.data = body);
      if (area === "download") return (demand(token === botToken, "Sign in", 302), world.files.get(name)!.data);
      check(token === appToken || token === botToken, "invalid_auth");
      check((token === appToken) === (name === "apps.connections.open"), "not_allowed_token_type");
      if (token === appToken) {
        return { url: `${settings.socketUrl ?? url.replace("http", "ws")}/link/?ticket=${socket.ticket()}&app_id=1` };
      }
      check(methods[name], "unknown_method");
      const [scope, work] = methods[name];
      check(!scope || (settings.scopes?.includes(scope) ?? true), `missing_scope ${scope}`);
      return work(params);
    });
    if (area !== "api") return void response.end(result ?? "OK");
    sendJson(
      response,
      200,
      { ok: true, ...(result as object) },
      settings.scopes && { "x-oauth-scopes": settings.scopes.join() },
    );
  }

  return {
    ...platform,
    url,
    bot: BOT,
    token: botToken,
    mention: `<@${BOT.id}>`,
    /** The options, which a test may change while the server runs. */
    settings,
    /** The product's `channels.slack`, open to Alice. */
    config: { enabled: true, appToken, botToken, apiRoot: `${url}/api`, allowFrom: [ALICE.id] },
    pings,
    unfurls,
    counts: socket.counts,
    unacknowledged: socket.unacknowledged,
    get online() {
      return socket.sockets.length > 0;
    },
    connected: () => until(() => socket.sockets.length > 0),
    disconnect: socket.disconnect,
    /** Announces the end of the socket, as Slack does every few hours with `refresh_requested`. */
    dismiss: (reason: string) => socket.sockets.at(-1)?.send(JSON.stringify({ type: "disconnect", reason })),
    direct: (user = ALICE) => new SlackChat(world, world.direct(user), user),
    channel: (id = "C0GENERAL1") => new SlackChat(world, world.room(id), ALICE),
    /** Posts as the bot, as another program with its token would. */
    postAsBot: ({ room }: SlackChat, text: string) => world.post(room, BOT, { text, markup: text }),
    close() {
      socket.disconnect();
      return close();
    },
  };
}

export type FakeSlack = Awaited<ReturnType<typeof startSlack>>;
