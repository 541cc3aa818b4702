import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROUTES } from "../../../src/gateway/http/routes.ts";
import { startServer, type Server } from "./server.ts";

const PUBLIC = "https://bot.example.org";
let server: Server;
let login: Record<string, string>;

beforeAll(async () => {
  server = await startServer({ config: { gateway: { origin: PUBLIC } } });
  login = await server.login();
});
afterAll(() => server.close());

const TABLE = [
  { method: "GET", path: "/health", needs: "nothing" },
  ...ROUTES.map(({ method, path, needs }) => ({ method, path: path.replace(/:\w+/g, "x"), needs: needs.name })),
];

/** What the routes under each path must need. A route under no such path fails the test. */
const NEEDS: [RegExp, string][] = [
  [/^\/(health|assets\/x)?$/, "nothing"],
  [/^\/login$/, "link"],
  [/^\/api\//, "login"],
  [/^\/v1\//, "token"],
  [/^\/hooks\//, "hook"],
];

describe("every route", () => {
  /** The routes that answer a request with these headers with another status. */
  async function notAnswering(status: number, headers: Record<string, string>, routes = TABLE) {
    const answers = [];
    for (const { method, path } of routes) answers.push([path, (await server.send(path, { method, headers })).status]);
    return answers.filter(([, answered]) => answered !== status);
  }
  const guarded = TABLE.filter(({ needs }) => needs !== "nothing");

  test("needs what its path calls for", () => {
    expect(TABLE.filter(({ path, needs }) => NEEDS.find(([pattern]) => pattern.test(path))?.[1] !== needs)).toEqual([]);
  });

  test("refuses a request with no credential, or a wrong one", async () => {
    expect(await notAnswering(401, {}, guarded)).toEqual([]);
    expect(await notAnswering(401, { "x-nanobot-login": "guess", authorization: "Bearer guess" }, guarded)).toEqual([]);
  });

  test("takes only its own kind of credential", async () => {
    const key = login["x-nanobot-login"];
    const others = (kind: string) => guarded.filter(({ needs }) => needs !== kind);
    expect(await notAnswering(401, { ...login, authorization: `Bearer ${key}` }, others("login"))).toEqual([]);
    expect(await notAnswering(401, { "x-nanobot-login": await server.code() }, others("link"))).toEqual([]);
    expect(await notAnswering(401, { cookie: `x-nanobot-login=${key}` }, guarded)).toEqual([]);
  });

  test("refuses another origin, even with a login", async () => {
    for (const origin of ["https://other.example", "null", "http://127.0.0.1:1", "http://bot.example.org"]) {
      expect(await notAnswering(403, { ...login, origin })).toEqual([]);
    }
    expect(
      await notAnswering(403, { ...login, host: "bot.example.org:3000", origin: "http://bot.example.org:3000" }),
    ).toEqual([]);
    expect(await notAnswering(403, { ...login, "sec-fetch-site": "same-site", "sec-fetch-dest": "image" })).toEqual([]);
  });

  test("refuses another host, even with a login", async () => {
    for (const host of ["other.example", "localhost.other.example", "other.example@localhost", "localhost:x"]) {
      expect(await notAnswering(403, { ...login, host })).toEqual([]);
    }
    expect(await notAnswering(403, { ...login, host: "other.example", origin: "http://other.example" })).toEqual([]);
  });
});

test.each([
  ["an SSH tunnel on another port", { host: "localhost:9000", origin: "http://localhost:9000" }],
  ["IPv6", { host: "[::1]:9000", origin: "http://[::1]:9000" }],
  ["a proxy that passes the host on", { host: "Bot.Example.org", origin: PUBLIC }],
  ["a proxy that does not", { origin: PUBLIC }],
])("a request through %s is served", async (_way, headers) => {
  expect((await server.send("/health", { headers })).status).toBe(200);
});

test("what is in no route is refused, and no other site is given leave to read", async () => {
  expect((await server.send("/api/nothing", { headers: login })).status).toBe(404);
  const preflight = await server.send("/api/logout", { method: "OPTIONS" });
  expect([preflight.status, preflight.headers["access-control-allow-origin"]]).toEqual([404, undefined]);
});

test("a body that is announced as too large is refused before it is sent", async () => {
  const headers = { ...login, "content-length": String(2 ** 30) };
  const { status, text } = await server.send("/api/logout", { method: "POST", headers });
  expect([status, text]).toEqual([413, expect.stringContaining("limit of 64 KB")]);
});

test("an owner with no chat app gets a hook's result in the console, before they have written there", async () => {
  const added = await server.home.run(["hooks", "add", "door", "--kind", "reminder", "-m", "Ding dong", "--json"]);
  const authorization = `Bearer ${JSON.parse(added.stdout).secret}`;
  await server.send("/hooks/door", { method: "POST", headers: { authorization } });
  const chat = () => server.send("/api/chat/updates", { method: "POST", headers: login, body: '{"chat":"main"}' });
  await expect.poll(async () => (await chat()).text).toContain("Ding dong");
});

test("a link works once, and a login can be listed and revoked", async () => {
  const { home } = server;
  const { stdout, stderr } = await home.run(["console"]);
  const [link, code] = stdout.trim().split("#login=");
  expect([link, stderr]).toEqual([`${PUBLIC}/`, expect.stringContaining(`${server.origin}/#login=${code}`)]);
  const headers = { "x-nanobot-login": code, "user-agent": "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0" };
  const answers = await Promise.all([1, 2].map(() => server.send("/login", { method: "POST", headers })));
  expect(answers.filter(({ status }) => status === 200)).toHaveLength(1);
  const granted = answers.find(({ status }) => status === 200)!;
  const { key } = JSON.parse(granted.text);
  expect(granted.headers["set-cookie"]).toBeUndefined();
  const stored = home.read(".nanobot/config.db") + home.read(".nanobot/config.db-wal") + server.gateway().stderr;
  expect([stored.includes(key), stored.includes(code)]).toEqual([false, false]);

  const [, id] = /(\w+) +Firefox on Linux/.exec((await home.run(["console", "list"])).stdout)!;
  expect((await home.run(["console", "revoke", id])).stdout).toBe("Logged out Firefox on Linux.\n");
  expect((await server.send("/api/logout", { method: "POST", headers: { "x-nanobot-login": key } })).status).toBe(401);
  expect((await server.send("/api/logout", { method: "POST", headers: login })).status).toBe(200);
});
