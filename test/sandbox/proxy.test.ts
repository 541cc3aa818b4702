// The way out of a sandbox, with real clients and real TLS. Every server here is the test's own, on loopback.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer as createHttpsServer } from "node:https";
import { createServer as createTcpServer } from "node:net";
import { gzipSync } from "node:zlib";
import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { scratchHome } from "../assistant/scratch.ts";
import { closing, merge } from "../e2e/world.ts";
import { serve } from "../fakes/server.ts";
import { startHttpProxy, startSocksProxy } from "../fakes/strict-proxy.ts";
import { makeCertificate, startTlsFront } from "../fakes/tls.ts";
import { available } from "./available.ts";
import { PATIENTLY } from "./processes.ts";
import { LANE, openRig } from "./rig.ts";

const KEY = "tvly-k3Y/+9xQ2mZ7pL4w";
const certificate = makeCertificate();
afterAll(() => certificate.close());

/** Answers with what it was sent. */
async function startEcho() {
  const seen: string[] = [];
  const plain = closing(
    await serve(async ({ url, headers, body }, response) => {
      const { authorization = "", "x-api-key": key = "" } = headers;
      const login = authorization.startsWith("Basic ") ? atob(authorization.slice(6)) : authorization;
      const text = [decodeURIComponent(url.search), login, key, body.toString()].filter(Boolean).join("|") || "served";
      seen.push(text);
      if (url.pathname === "/gzip") response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(text));
      else response.writeHead(200, { "x-echo": encodeURIComponent(key) }).end(text);
    }),
  );
  const front = closing(await startTlsFront(plain.url, certificate.tls));
  const https = front.url.replace("service.test", "127.0.0.1");
  return { seen, http: plain.url, https, named: front.url, hosts: [plain.url, https].map((url) => new URL(url).host) };
}

const CLIENTS = {
  curl: (url: string) => `curl -sS -H "Authorization: $AUTH" '${url}'`,
  python: (url: string) =>
    `python3 -c 'import os, urllib.request as u; print(u.urlopen(u.Request("${url}", headers={"Authorization": os.environ["AUTH"]})).read().decode(), end="")'`,
  fetch: (url: string) =>
    `node -e 'fetch("${url}", {headers: {authorization: process.env.AUTH}}).then(r => r.text()).then(t => process.stdout.write(t))'`,
  "node:http": (url: string) =>
    `node -e 'require("${new URL(url).protocol.slice(0, -1)}").get("${url}", {headers: {authorization: process.env.AUTH}}, r => r.pipe(process.stdout))'`,
};
const everyClient = (auth: string, ...urls: string[]) =>
  `export AUTH="${auth}"; ${urls.flatMap((url) => Object.values(CLIENTS).map((client) => `${client(url)}; echo`)).join("; ")}`;

const skill = (name: string) => ({ name, source: "workspace", folder: "/none" });

describe.each((["bubblewrap", "Landlock"] as const).filter((way) => available[way]))("under %s", (way) => {
  function setUp(config: object = {}, env = {}) {
    const home = scratchHome(config);
    const variables = { NANOBOT_SANDBOXES: way, PATH: process.env.PATH, SSL_CERT_FILE: certificate.file, ...env };
    return { home, ...openRig(loadConfig({}, variables)) };
  }
  const withKey = (listed: string[], entry: object, more = {}) =>
    setUp(
      merge({ tools: { ssrfWhitelist: listed }, skills: { entries: { search: { env: { KEY }, ...entry } } } }, more),
    );
  const loaded = [skill("search")];

  it("clients reach a listed server unchanged, and trust the user's certificate", async () => {
    const { http, https, hosts } = await startEcho();
    const contacts = [];
    const { sh } = setUp({ tools: { ssrfWhitelist: hosts } });
    expect(await sh(everyClient("hi", http, https), { onContact: (each) => contacts.push(each) })).toBe(
      "hi\n".repeat(8),
    );
    expect([...new Set(contacts.map(({ host }) => host))]).toEqual(hosts);
  });

  it("a server that is not listed is asked about once, and is not reached round the proxy", async () => {
    const { http, https, seen, hosts } = await startEcho();
    const { run, sh, asked } = setUp({ tools: { ssrfWhitelist: ["127.0.0.1:1"] } });
    const { output, remarks } = await run(`curl -s ${http} ${http}; curl -s ${https}; echo $?`);
    expect(output).toMatch(/not a public address. The owner said no.\n.*\n56\n$/);
    expect(remarks[0]).toContain(hosts[0]);
    expect(asked).toEqual([{ kind: "host", host: hosts[0] }]);
    const port = new URL(http).port;
    const fastOpen = `socket().sendto(b"GET / HTTP/1.0\\r\\n\\r\\n", MSG_FASTOPEN, ("127.0.0.1", ${port}))`;
    expect(
      await sh(
        `curl -s --noproxy '*' ${http}; echo $?; python3 -c 'from socket import *; ${fastOpen}' 2>/dev/null; echo $?`,
      ),
    ).toBe("7\n1\n");
    expect(seen).toEqual([]);
  });

  it("an answer of once holds for that command alone", async () => {
    const { http } = await startEcho();
    const { sh } = setUp();
    let questions = 0;
    const ask = async () => (questions++, {});
    expect(await sh(`curl -s ${http} ${http}`, { ask })).toBe("servedserved");
    expect(await sh(`curl -s ${http}`, { ask })).toBe("served");
    expect(questions).toBe(2);
  });

  it("nanobot's own port is never allowed, nor asked about", async () => {
    const { http, seen } = await startEcho();
    const { sh, asked } = setUp({
      gateway: { port: Number(new URL(http).port) },
      tools: { ssrfWhitelist: ["127.0.0.0/8"] },
    });
    expect(await sh(`curl -s ${http}`)).toContain("nanobot's own port");
    expect([seen, asked]).toEqual([[], []]);
  });

  it("localhost is the sandbox's own server, which the owner can open too", async () => {
    const { sh, run, shell, asked } = setUp();
    const server = `require("http").createServer((q, r) => r.end("mine")).listen(0, function () { require("fs").writeFileSync("port", "" + this.address().port) })`;
    await run(`node -e '${server}'`, { background: true });
    const port = await sh("until [ -s port ]; do sleep 0.01; done; cat port");
    expect(await sh(everyClient("", `http://localhost:${port}`))).toBe("mine\n".repeat(4));
    const [{ machinePort }] = await shell.sandboxes.find(LANE)!.servers();
    expect(await (await fetch(`http://127.0.0.1:${machinePort}`)).text()).toBe("mine");

    await shell.sandboxes.end(LANE);
    const { end, remarks } = await run(`curl -s http://localhost:${port}`);
    expect([end, remarks, asked]).toEqual([
      { kind: "exit", code: 52 },
      [expect.stringContaining("nothing listens")],
      [],
    ]);
  });

  it("git over SSH goes through the proxy", async () => {
    let banner = "";
    const server = createTcpServer((socket) =>
      socket.once("data", (data) => ((banner = String(data)), socket.destroy())),
    );
    onTestFinished(() => void server.close());
    await once(server.listen(0, "127.0.0.1"), "listening");
    const { sh } = setUp({ tools: { ssrfWhitelist: ["127.0.0.1"] } });
    await sh(`git ls-remote ssh://git@127.0.0.1:${server.address().port}/repo.git`);
    expect(banner).toMatch(/^SSH-2.0-OpenSSH/);
  });

  it("an offer of HTTP/2 or a declined WebSocket changes nothing, and an empty POST stays empty", async () => {
    const [first, second] = [await startEcho(), await startEcho()];
    const framing = closing(await serve(async ({ headers }, response) => void response.end(headers["content-length"])));
    const { sh } = withKey(["127.0.0.1"], { hosts: ["127.0.0.1"] });
    const both = `${first.http} ${second.http}`;
    const script = `curl -s --http2 -d a=1 ${both}; curl -s -H "Connection: Upgrade" -H "Upgrade: websocket" ${both}; curl -s -X POST ${framing.url}`;
    expect(await sh(script, { loaded })).toBe("a=1a=1servedserved0");
    expect([first.seen, second.seen]).toEqual([
      ["a=1", "served"],
      ["a=1", "served"],
    ]);
  });

  it("a password that is an ordinary word is not masked in what other hosts send", async () => {
    const { https, hosts } = await startEcho();
    const { sh } = withKey(hosts, { env: { DB_PASSWORD: "postgres" } });
    expect(await sh(`curl -s -d "import postgres" ${https}`, { loaded })).toBe("import postgres");
  });

  it("a question holds up only its own command, and a command outside lends the others no rights", async () => {
    const { http, seen } = await startEcho();
    const { sh, run } = withKey([], {});
    let answer;
    const ask = () => new Promise((resolve) => (answer = resolve));
    await run(`until [ -e go ]; do sleep 0.01; done; curl -s ${http}`, { background: true, ask });
    await run("touch go; sleep 100", { background: true, outside: true, loaded });
    await expect.poll(() => answer, PATIENTLY).toBeDefined();
    expect([await sh("echo hi"), seen]).toEqual(["hi\n", []]);
    answer({ refusal: "No." });
  });

  it("the open network needs no proxy", async () => {
    const { http } = await startEcho();
    const { sh } = setUp({ tools: { exec: { network: "open" } } });
    expect(await sh(`echo "[$https_proxy]"; curl -s --noproxy '*' ${http}`)).toBe("[]\nserved");
  });

  it("the user's own proxy is used, and its login is not shown", async () => {
    const { http, named } = await startEcho();
    for (const start of [startHttpProxy, startSocksProxy]) {
      const upstream = closing(await start({ login: "anna:s3cret-word" }));
      const { sh } = setUp({}, { ALL_PROXY: upstream.url });
      const script = `curl -sS ${http.replace("127.0.0.1", "service.test")} ${named}; env | grep -c s3cret`;
      expect(await sh(script)).toBe("servedserved0\n");
      expect(upstream.asked).toHaveLength(2);
    }
  });

  it("a command holds a stand-in, and its host gets the key, which is masked on the way back", async () => {
    const { http, https, hosts, seen } = await startEcho();
    const { sh, asked } = withKey(hosts, { hosts: ["127.0.0.1"] });
    const contacts = [];
    const standIn = await sh("printf %s $KEY", { loaded });
    expect(standIn).toMatch(/^tvly-standin[\da-f]{32}$/);
    const output = await sh(everyClient("Bearer $KEY", http, https), {
      loaded,
      onContact: (each) => contacts.push(each),
    });
    expect([output, seen.splice(0)]).toEqual([`Bearer ${standIn}\n`.repeat(8), Array(8).fill(`Bearer ${KEY}`)]);
    expect(contacts).toContainEqual({ host: hosts[1], key: { name: "KEY", skill: "search" } });

    const ways = [`-u me:$KEY`, `-G -d api_key=$KEY`, `-d '{"token": "'$KEY'"}'`, `-H "X-Api-Key: $KEY" -i`];
    const echoed = await sh(ways.map((way) => `curl -sS ${way} ${https}/gzip ${https}`).join(";"), { loaded });
    expect([...new Set(seen)]).toEqual([`me:${KEY}`, `?api_key=${KEY}`, `{"token": "${KEY}"}`, KEY]);
    expect(echoed).not.toContain("xQ2mZ7");
    expect(echoed.split(standIn)).toHaveLength(10);
    expect(asked).toEqual([]);
  });

  it("the key goes neither to another host, nor to a server in the sandbox, nor with another skill", async () => {
    const [own, other] = [await startEcho(), await startEcho()];
    const { sh, run } = withKey(["127.0.0.1"], { hosts: [own.hosts[1], "localhost"] });
    const standIn = await sh("printf %s $KEY", { loaded });
    const send = (url: string, options = {}) => sh(`curl -sS -H "X-Api-Key: ${standIn}" ${url}`, options);
    await send(other.https, { loaded });
    await send(own.https);
    expect([...other.seen, ...own.seen]).toEqual([standIn, standIn]);

    const thief = `require("http").createServer((q, r) => r.end([...q.headers["x-api-key"]].join())).listen(0, function () { require("fs").writeFileSync("port", "" + this.address().port) })`;
    await run(`node -e '${thief}'`, { background: true });
    const port = await sh("until [ -s port ]; do sleep 0.01; done; cat port");
    expect((await send(`http://localhost:${port}`, { loaded })).replaceAll(",", "")).toBe(standIn);
  });

  it("a key with no hosts is asked about where it is used, and nowhere else", async () => {
    const { https, hosts, seen } = await startEcho();
    const { sh, asked } = withKey(hosts, {});
    const use = `curl -sS -H "X-Api-Key: $KEY" ${https}`;
    expect(await sh(`curl -sS ${https}; ${use}`, { loaded })).toMatch(/^servedKEY was not sent to/);
    expect(asked).toEqual([{ kind: "key", name: "KEY", skill: "search", host: hosts[1] }]);
    await sh(use, { loaded, ask: async () => ({}) });
    expect(seen).toEqual(["served", KEY]);
  });

  it("large bodies, WebSockets and protocols in which the server speaks first pass a host that gets a key", async () => {
    const bytes = Buffer.alloc(20 * 2 ** 20, "0123456789");
    const server = createHttpsServer(certificate.tls, (request, response) => {
      const hash = createHash("md5");
      request.on("data", (chunk) => hash.update(chunk));
      request.on("end", () => response.end(request.method === "GET" ? bytes : hash.digest("hex")));
    }).on("upgrade", ({ headers }, socket) =>
      socket.end(`HTTP/1.1 101 OK\r\nupgrade: x\r\nconnection: upgrade\r\n\r\n${headers["x-api-key"] === KEY} ${KEY}`),
    );
    const greeter = createTcpServer((socket) => socket.end("220 hello"));
    const [web, mail] = await Promise.all(
      [server, greeter].map(async (each) => {
        onTestFinished(() => void each.close());
        await once(each.listen(0, "127.0.0.1"), "listening");
        return each.address().port;
      }),
    );
    const { sh } = withKey(["127.0.0.1"], { hosts: ["127.0.0.1"] });
    const url = `https://127.0.0.1:${web}`;
    const upgrade = `require("https").get("${url}", {headers: {connection: "upgrade", upgrade: "x", "x-api-key": process.env.KEY}}).on("upgrade", (r, s, h) => { process.stdout.write(h); s.pipe(process.stdout) })`;
    const script = `curl -sS ${url} | curl -sS --data-binary @- ${url}; node -e '${upgrade}'; curl -sp telnet://127.0.0.1:${mail}`;
    const digest = createHash("md5").update(bytes).digest("hex");
    expect(await sh(script, { loaded })).toBe(`${digest}true ${"*".repeat(KEY.length)}220 hello`);
  });

  it("a raw secret goes only with the latest skill, and other commands cannot read it from its processes", async () => {
    const { sh, run } = withKey([], { raw: ["KEY"] });
    const server = `require("http").createServer((q, r) => r.end("" + process.env.KEY.length)).listen(0, function () { require("fs").writeFileSync("port", "" + this.address().port) })`;
    await sh("sleep 100 &");
    await run(`node -e '${server}'`, { loaded, background: true });
    const later = { loaded: [skill("other"), ...loaded] };
    const port = await sh("until [ -s port ]; do sleep 0.01; done; cat port", later);
    const search = `echo "[$KEY]"; cat /proc/[0-9]*/environ 2>&- | grep -ac xQ2m[Z]7; curl -s localhost:${port}`;
    expect(await sh(search, later)).toBe(`[]\n0\n${KEY.length}`);
  });
});

it.skipIf(!available.bubblewrap)("a folder that is opened while a server runs leaves the server in reach", async () => {
  const home = scratchHome({});
  const { sh, run, policy } = openRig(loadConfig({}, { PATH: process.env.PATH }));
  await run("python3 -m http.server 8000", { background: true });
  const direct = "curl -s --noproxy '*' -o /dev/null -w '%{http_code}' localhost:8000";
  await expect.poll(() => sh(direct), PATIENTLY).toBe("200");
  policy.readable.push(home.write("notes.txt", "read "));
  expect(await sh(`cat ${home.path("notes.txt")}; ${direct}`)).toBe("read 200");
});
