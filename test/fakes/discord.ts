// A loopback Discord, REST and gateway, with one server and the users' side of it for tests to play.
import type { ServerResponse } from "node:http";
import { announce, DiscordChat } from "./discord-chat.ts";
import { type GatewaySettings, startGateway } from "./discord-gateway.ts";
import { type Params, restRoutes, type Route } from "./discord-rest.ts";
import { BOT, createWorld, GUILD_ID, ROLE_ID, type Shown, type User } from "./discord-world.ts";
import { createPlatform, TooManyRequests } from "./platform.ts";
import { demand, type Incoming, parseForm, parseJson, Refusal, sendJson, serve } from "./server.ts";
import { until } from "./until.ts";

export type { DiscordChat } from "./discord-chat.ts";
export { FLAGS, type Shown, type User } from "./discord-world.ts";

export const ALICE: User = { id: "800000000000000001", username: "alice" };
export const BOB: User = { id: "800000000000000002", username: "bob" };

export interface DiscordOptions extends Partial<GatewaySettings> {
  /** How long an interaction waits for its callback. Discord's is 3,000; the default is no limit, as tests are untimed. */
  interactionMs?: number;
  /** How many of the day's 1,000 identifies were left at the start. */
  logins?: number;
  /** A header that the test's proxy adds. REST requests without it are refused. */
  proxyHeader?: string;
  /** Where the bot is told to open its socket, if not at the fake itself. */
  socketUrl?: string;
  /** False keeps no calls and only the last 100 messages of a channel, for long runs. */
  retain?: boolean;
}

export async function startDiscord(options: DiscordOptions = {}) {
  const settings = {
    token: `${btoa(BOT.id)}.fake.discord-token-for-tests`,
    messageContent: true,
    resumes: true,
    heartbeatAcks: true,
    heartbeatMs: 41_250,
    interactionMs: Infinity,
    logins: 1000,
    retain: true,
    ...options,
  };
  const { perform, ...platform } = createPlatform<Params>(settings.retain);
  const world = createWorld(() => url, settings.retain);
  world.open({ type: 0, guild_id: GUILD_ID, name: "general" });
  for (const user of [ALICE, BOB]) world.users.set(user.id, user);

  const { server, url, close } = await serve((request, response) =>
    handle(request, response).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
      const { status, message, code = 0 } = error;
      if (!(error instanceof TooManyRequests)) return sendJson(response, status, { message, code });
      const headers = { "retry-after": error.retryAfter, "x-ratelimit-scope": "user" };
      sendJson(response, 429, { message, retry_after: error.retryAfter, global: false }, headers);
    }),
  );
  const socketUrl = () => settings.socketUrl ?? url.replace("http", "ws");

  const gateway = startGateway(server, settings, (session_id) => {
    const rooms = [...world.rooms.values()].filter(({ api }) => api.guild_id).map(world.channelToApi);
    const ready = {
      v: 10,
      user: BOT,
      application: { id: BOT.id, flags: 0 },
      session_id,
      resume_gateway_url: socketUrl(),
    };
    const guild = {
      id: GUILD_ID,
      name: "Family",
      owner_id: ALICE.id,
      channels: rooms.filter(({ parent_id }) => !parent_id),
      threads: rooms.filter(({ parent_id }) => parent_id),
      roles: [
        { id: GUILD_ID, name: "@everyone", permissions: "0", position: 0 },
        { id: ROLE_ID, name: BOT.username, permissions: "8", position: 1, managed: true, tags: { bot_id: BOT.id } },
      ],
      members: [{ user: BOT, roles: [ROLE_ID], joined_at: "2026-01-01T00:00:00Z" }],
    };
    return [
      ["READY", { ...ready, guilds: [{ id: GUILD_ID, unavailable: true }] }],
      ["GUILD_CREATE", guild],
    ];
  });

  function download({ channel = "", message = "", file }: Params) {
    const found = world.rooms
      .get(channel)
      ?.messages.get(message)
      ?.files.find(({ id }) => id === file);
    demand(found, "This content is no longer available.", 404);
    return found.data;
  }

  function getGateway() {
    const remaining = settings.logins - gateway.counts.identifies;
    const session_start_limit = { total: 1000, remaining, reset_after: 86_400_000, max_concurrency: 1 };
    return { url: socketUrl(), shards: 1, session_start_limit };
  }

  function getApplication() {
    return { id: BOT.id, name: BOT.username, bot: BOT, flags: settings.messageContent ? 1 << 19 : 0 };
  }

  const routes = [
    ["getGateway", "GET /gateway/bot", getGateway] satisfies Route,
    ["getApplication", "GET /applications/@me", getApplication] satisfies Route,
    ["download", "GET /attachments/:channel/:message/:file/.*", download] satisfies Route,
    ...restRoutes(world, gateway, settings),
  ].map(([name, path, work]) => ({ name, work, pattern: new RegExp(`^${path.replace(/:(\w+)/g, "(?<$1>[^/]+)")}$`) }));

  async function handle(request: Incoming, response: ServerResponse) {
    const { pathname, searchParams } = request.url;
    const endpoint = `${request.method} ${pathname.replace(/^\/api\/v10/, "").replace("%40", "@")}`;
    const route = routes.find(({ pattern }) => pattern.test(endpoint));
    const { fields, files } = parseForm(request);
    const body = typeof fields.payload_json === "string" ? (parseJson(fields.payload_json) as object) : fields;
    const params: Params = {
      ...(Array.isArray(body) ? { commands: body } : body),
      ...Object.fromEntries(searchParams),
      ...route?.pattern.exec(endpoint)?.groups,
    };
    const result = await perform(route?.name ?? endpoint, params, response, () => {
      const { proxyHeader, token } = settings;
      demand(route && (route.name === "download" || pathname.startsWith("/api/v10/")), "404: Not Found", 404);
      demand(!proxyHeader || request.headers[proxyHeader], "The request bypassed the proxy", 403);
      const open = params.token || route.name === "download";
      demand(open || request.headers.authorization === `Bot ${token}`, "401: Unauthorized", 401);
      return route.work(params, [...files.values()]);
    });
    if (Buffer.isBuffer(result)) response.end(result);
    else if (result === undefined) response.writeHead(204).end();
    else sendJson(response, 200, result);
  }

  function channel(name = "general"): DiscordChat {
    const known = [...world.rooms.values()].find(({ api }) => api.type === 0 && api.name === name);
    const room = known ?? world.open({ type: 0, guild_id: GUILD_ID, name });
    if (!known) gateway.dispatch("CHANNEL_CREATE", () => room.api);
    return new DiscordChat(world, gateway, room, ALICE);
  }

  return {
    ...platform,
    url,
    until,
    bot: BOT,
    guildId: GUILD_ID,
    token: settings.token,
    /** discord.js's `rest.api`. */
    apiRoot: `${url}/api`,
    /** The text that mentions the bot, and the text that mentions its managed role. */
    mention: `<@${BOT.id}>`,
    roleMention: `<@&${ROLE_ID}>`,
    /** The options, which a test may change while the server runs. */
    settings,
    /** The product's `channels.discord`, open to Alice. */
    config: { enabled: true, token: settings.token, apiRoot: `${url}/api`, allowFrom: [ALICE.id] },
    counts: gateway.counts,
    get commands() {
      return world.commands;
    },
    get online() {
      return gateway.online();
    },
    /** Waits until the bot has identified or resumed. */
    connected: () => until(gateway.online),
    disconnect: gateway.disconnect,
    direct: (user = ALICE) => new DiscordChat(world, gateway, world.direct(user), user),
    channel,
    /** Sends an event of any other kind. */
    dispatch: (event: string, data: object) => gateway.dispatch(event, () => data),
    /** Announces a message once more. */
    redeliver: (message: Shown) => announce(world, gateway, message),
    close() {
      gateway.disconnect();
      return close();
    },
  };
}

export type FakeDiscord = Awaited<ReturnType<typeof startDiscord>>;
