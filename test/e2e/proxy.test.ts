import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { zipSync } from "fflate";
import { afterAll, describe, expect, test } from "vitest";
import { repo } from "../fakes/home.ts";
import { call, together } from "../fakes/script.ts";
import { sendJson, serve } from "../fakes/server.ts";
import { startHttpProxy, startSocksProxy } from "../fakes/strict-proxy.ts";
import { makeCertificate, startTlsFront } from "../fakes/tls.ts";
import { until } from "../fakes/until.ts";
import { closing, discordWorld, telegramWorld, terminalWorld } from "./world.ts";

const certificate = makeCertificate();
afterAll(certificate.close);
const trust = { NODE_EXTRA_CA_CERTS: certificate.file, GIT_SSL_CAINFO: certificate.file };
const login = "me:pr0xy/secret";
const SKILL = "---\ndescription: Tide tables. Use when asked about tides.\n---\nLook them up.\n";

/** An https:// address for a fake, under a name that only the proxy knows. */
const remote = async ({ url }: { url: string }) => closing(await startTlsFront(url, certificate.tls)).url;

describe.each([
  ["HTTPS_PROXY", () => startHttpProxy({ login })],
  ["https_proxy", () => startHttpProxy({ login, tls: certificate.tls })],
  ["ALL_PROXY", () => startSocksProxy({ login })],
])("with %s", (variable, startProxy) => {
  const behind = async () => ({ env: { ...trust, [variable]: closing(await startProxy()).url } });

  test("the model, the web tools and an MCP server are reached", async () => {
    const { model, configure, ask } = await terminalWorld(await behind());
    const { resultOf } = await import(join(repo, "test/tools/mcp/odd-server.mjs"));
    const site = await serve(async ({ url, body }, response) => {
      if (url.pathname !== "/mcp") return sendJson(response, 200, { results: [{ url: `at ${url.pathname}` }] });
      const request = JSON.parse(body.toString());
      sendJson(response, 200, { jsonrpc: "2.0", id: request.id, result: resultOf(request, true) });
    });
    const url = await remote(closing(site));
    configure({
      providers: { anthropic: { apiKey: model.env.ANTHROPIC_API_KEY, apiBase: await remote(model) } },
      tools: {
        ssrfWhitelist: ["service.test"],
        web: { search: { baseUrl: url } },
        mcpServers: { odd: { url: `${url}/mcp` } },
      },
    });
    model.reply(
      together(
        call("web_fetch", { url: `${url}/page` }),
        call("web_search", { query: "rye" }),
        call("mcp", { action: "call", tool: "reply", arguments: { result: { content: "at /mcp" } } }),
      ),
      ({ lastToolResults }) => lastToolResults.map(({ text }) => /at \/\w+/.exec(text)?.[0] ?? text).join(),
    );
    expect(await ask("look")).toMatchObject({ code: 0, stdout: "at /page,at /search,at /mcp\n" });
  });

  test("Discord's requests and socket arrive, also to resume, while a model on loopback goes direct", async () => {
    const proxy = closing(await startProxy());
    const { discord, model, chat, configure, gateway } = await discordWorld({
      env: { ...trust, [variable]: proxy.url },
    });
    const url = await remote(discord);
    discord.settings.socketUrl = url.replace("https", "wss");
    configure({ channels: { discord: { apiRoot: `${url}/api` } } });
    const running = await gateway();
    await discord.connected();
    model.reply("First.", "Second.");
    chat.send("one");
    await chat.sees("First.");
    discord.disconnect(4000);
    await until(() => discord.counts.resumes === 1);
    chat.send("two");
    await chat.sees("Second.");
    expect(new Set(proxy.asked.map((line) => line.split(" ")[1]))).toEqual(new Set([new URL(url).host]));
    expect(await running.kill()).toMatchObject({ code: 0 });
  });

  test("skills install from an archive and from git", async () => {
    const { home } = await terminalWorld(await behind());
    home.write("ebb/SKILL.md", SKILL);
    const git = (args: string, input?: Buffer) =>
      execFileSync("git", args.split(" "), { cwd: home.path("ebb"), env: home.env, input, stdio: "pipe" });
    for (const args of ["init", "add .", "-c user.name=A -c user.email=a@a.test commit -m Add"]) git(args);
    home.write("tides.zip", zipSync({ "tides/SKILL.md": Buffer.from(SKILL) }));
    const site = await serve(async ({ url, method, body }, response) => {
      if (url.pathname === "/tides.zip") return void response.end(readFileSync(home.path("tides.zip")));
      response.setHeader(
        "content-type",
        `application/x-git-upload-pack-${method === "GET" ? "advertisement" : "result"}`,
      );
      if (method !== "GET") return void response.end(git("upload-pack --stateless-rpc .", body));
      response.write("001e# service=git-upload-pack\n0000");
      response.end(git("upload-pack --stateless-rpc --advertise-refs ."));
    });
    const url = await remote(closing(site));
    home.env.GIT_PROXY_SSL_CAINFO = certificate.file;
    for (const [source, name] of [
      ["tides.zip", "tides"],
      ["ebb.git", "ebb"],
    ]) {
      expect(await home.run(["skills", "install", `${url}/${source}`, "--yes"])).toMatchObject({ code: 0 });
      expect(home.read(join(home.workspace, "skills", name, "SKILL.md"))).toBe(SKILL);
    }
  });
});

test("a channel's own proxy wins over the variables, and covers loopback", async () => {
  const [own, general] = [closing(await startSocksProxy({ login })), closing(await startHttpProxy())];
  const config = { channels: { telegram: { proxy: own.url } } };
  const { model, chat, gateway } = await telegramWorld({ config, env: { ALL_PROXY: general.url } });
  await gateway();
  model.reply("Hello.");
  chat.send("hi");
  await chat.sees("Hello.");
  expect([own.asked.length > 1, general.asked]).toEqual([true, []]);
});

test("a proxy that refuses Discord's socket is named", async () => {
  const proxy = closing(await startHttpProxy({ refusesTunnels: true }));
  const { gateway } = await discordWorld({ config: { channels: { discord: { proxy: proxy.url } } } });
  const running = await gateway();
  await running.prints("The connection to Discord");
  expect(running.stderr).toContain(`the proxy ${proxy.url} did not connect to 127.0.0.1`);
});

test("status and a failed request name the proxy, and never its password", async () => {
  const proxy = closing(await startHttpProxy({ login }));
  const env = { HTTPS_PROXY: proxy.url.replace("secret", "secret2"), no_proxy: "corp.test" };
  const { home, model, configure, ask } = await terminalWorld({ env });
  configure({
    providers: { anthropic: { apiKey: model.env.ANTHROPIC_API_KEY, apiBase: await remote(model) } },
    tools: { web: { proxy: "socks5://me:web-secret@127.0.0.1:1080" } },
  });
  const [status, failure] = [await home.run(["status"]), await ask("hi")];
  expect(status.stdout).toContain(
    `http://${proxy.address} (HTTPS_PROXY); socks5://127.0.0.1:1080 (tools.web.proxy); NO_PROXY: corp.test`,
  );
  expect(failure.stderr).toMatch(new RegExp(`the proxy http://${proxy.address} .*407.*user name and password`));
  const broken = await home.run(["status"], { env: { HTTPS_PROXY: "http://me:my#secret@127.0.0.1:1" } });
  expect(broken).toMatchObject({ code: 1, stdout: expect.stringContaining("HTTPS_PROXY must be") });
  expect(JSON.stringify([status, failure, broken])).not.toContain("secret");
});

test("a stdio MCP server gets the proxy variables, or its own", async () => {
  const { model, configure, ask } = await terminalWorld({ env: { ALL_PROXY: "http://127.0.0.1:1" } });
  const args = [join(repo, "node_modules/@modelcontextprotocol/server-everything/dist/index.js")];
  const server = { command: process.execPath, args };
  configure({
    tools: { mcpServers: { usual: server, own: { ...server, env: { HTTPS_PROXY: "http://127.0.0.1:2" } } } },
  });
  model.reply(
    together(...["usual", "own"].map((name) => call("mcp", { action: "call", tool: `mcp_${name}_get-env` }))),
    ({ lastToolResults }) => lastToolResults.map(({ text }) => JSON.parse(text).https_proxy).join(" "),
  );
  expect((await ask("look")).stdout).toBe("http://127.0.0.1:1 http://127.0.0.1:2\n");
});
