import { spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { list } from "tar";
import { expect, onTestFinished, test, vi } from "vitest";
import { mcpLoginsPath } from "../../../src/config/mcp-logins.ts";
import { silentLogger } from "../../../src/lib/log.ts";
import { beginLogin, listServers, logout } from "../../../src/manage/mcp.ts";
import { policyFor, permits } from "../../../src/sandbox/policy.ts";
import { openMcp } from "../../../src/tools/mcp/mcp.ts";
import { scratchAssistant } from "../../assistant/scratch.ts";
import { closing, terminalWorld } from "../../e2e/world.ts";
import { startOAuthMcp } from "../../fakes/mcp-oauth.ts";
import { call } from "../../fakes/script.ts";
import { serve } from "../../fakes/server.ts";

const never = new AbortController().signal;

async function tracker(options?: Parameters<typeof startOAuthMcp>[0], oauth?: object) {
  const service = closing(await startOAuthMcp(options));
  const { assistant } = await scratchAssistant({ tools: { mcpServers: { tracker: { url: service.url, oauth } } } });
  const { config } = assistant;
  /** Each has a connection of its own, as another process has. */
  function client(settings = config) {
    const mcp = openMcp(settings, silentLogger);
    onTestFinished(() => mcp.close());
    return () => mcp.call("mcp_tracker_whoami", {}, "private", never);
  }
  async function logIn() {
    const { page, done } = await beginLogin(config, "tracker", never);
    await Promise.all([service.agree(page).then(fetch), done]);
  }
  return { service, assistant, config, client, logIn, status: () => listServers(config)[0].login };
}

test("a login counts at once, is kept as a secret, and ends with a logout", async () => {
  const { service, assistant, config, client, logIn, status } = await tracker();
  const whoami = client();
  await expect(whoami()).rejects.toThrow("nanobot mcp login tracker");
  await logIn();
  expect([await whoami(), status()]).toEqual([`You hold ${service.state.access}`, "logged in"]);

  const file = mcpLoginsPath(config.paths.state);
  expect(assistant.secrets.mask(service.issued.join(" "))).toMatch(/^(\[secret:tracker\.login[:\d]*\] ?){2}$/);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(permits(policyFor(config, "private"), file, "read")).toBe(false);

  expect(await logout(config, "tracker")).toEqual({ wasLoggedIn: true, revoked: true });
  expect([service.state.refresh, status()]).toEqual(["", "none"]);
  await expect(whoami()).rejects.toThrow("nanobot mcp login tracker");
});

test("an answer with another state is refused, at the port and when it is pasted", async () => {
  const { service, config, status } = await tracker();
  const { page, paste, done } = await beginLogin(config, "tracker", never);
  const address = await service.agree(page);
  for (const wrong of [address.replace("state=", "state=x"), address.replace(/&state=.*/, "")]) {
    expect((await fetch(wrong)).status).toBe(400);
    expect(() => paste(wrong)).toThrow("Its state is not this login's");
  }
  expect(() => paste(page)).toThrow("It has no code");
  expect(service.issued).toEqual([]);
  paste(` "${address}"\r`);
  await done;
  expect(status()).toBe("logged in");
});

test("calls side by side on a token that has run out refresh it once", async () => {
  const { service, client, logIn } = await tracker();
  await logIn();
  const clients = [client(), client()];
  await Promise.all(clients.map((whoami) => whoami()));
  const together = () => Promise.all([...clients, ...clients, ...clients].map((whoami) => whoami()));

  service.state.access = "";
  expect(new Set(await together())).toEqual(new Set([`You hold ${service.state.access}`]));
  expect(service.state.refreshes).toBe(1);

  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 3_590_000);
  onTestFinished(() => clock.mockRestore());
  await together();
  expect(service.state.refreshes).toBe(2);
});

test("an outage of the issuer, or a refused second login, does not cost the login", async () => {
  const { service, client, logIn, status } = await tracker();
  await logIn();
  const whoami = client();
  Object.assign(service.state, { access: "", isIssuerDown: true, denies: true });
  await expect(whoami()).rejects.toThrow("could not be renewed just now");
  await expect(logIn()).rejects.toThrow("access_denied");
  service.state.isIssuerDown = false;
  expect([await whoami(), status()]).toEqual([expect.stringContaining("You hold"), "logged in"]);
});

test("a token does not follow the server's name to another address", async () => {
  const { config, client, logIn } = await tracker();
  await logIn();
  const seen: unknown[] = [];
  const other = closing(
    await serve(
      async ({ headers }, response) => void (seen.push(headers.authorization), response.writeHead(404).end()),
    ),
  );
  const moved = structuredClone(config);
  moved.tools.mcpServers.tracker.url = other.url;
  await expect(client(moved)()).rejects.toThrow("tracker");
  expect(new Set(seen)).toEqual(new Set([undefined]));
  await expect(beginLogin(moved, "tracker", never)).rejects.toThrow("offers no OAuth login");
});

test("a service that lets nobody register takes an app of the user's", async () => {
  const app = { client_secret: "s3cr3t-of-the-app", redirect_uris: ["http://127.0.0.1:1/callback"] };
  await expect((await tracker({ app })).logIn()).rejects.toThrow("oauth.clientId");
  const { logIn, client } = await tracker({ app }, { clientId: "own-app", clientSecret: app.client_secret });
  await logIn();
  expect(await client()()).toContain("You hold");
});

test("with no browser: paste the address, use the server, and hear once that the login has expired", async () => {
  const service = closing(await startOAuthMcp());
  const { model, home, ask } = await terminalWorld({
    config: { tools: { mcpServers: { tracker: { url: service.url } } } },
  });
  const login = spawn(process.execPath, [home.bin, "mcp", "login", "tracker"], { env: home.env, cwd: home.dir });
  onTestFinished(() => void login.kill());
  const [page] = await once(login.stdout, "data");
  login.stdin.write(`${await service.agree(String(page).trim())}\n`);
  expect(await once(login, "exit")).toEqual([0, null]);

  const whoami = call("mcp", { action: "call", tool: "mcp_tracker_whoami" });
  model.reply(whoami, "One", whoami, "Two", whoami, "Three");
  service.state.access = "";
  await ask("Who am I?");
  expect(model.requests[1].lastToolResults[0].text).toBe("You hold [secret:tracker.login]");

  await home.run(["backup", "b.tgz"]);
  const names: string[] = [];
  await list({ file: home.path("b.tgz"), onReadEntry: ({ path }) => void names.push(path) });
  expect(names.filter((name) => /database\.db|login/.test(name))).toEqual(["database.db"]);

  Object.assign(service.state, { access: "", refresh: "" });
  const expiry = /has expired.*nanobot mcp login tracker/;
  expect((await ask("And now?")).stderr).toMatch(expiry);
  expect((await ask("Again?")).stderr).not.toMatch(expiry);
  expect(model.requests[5].lastToolResults[0].text).toMatch(expiry);
  expect((await home.run(["mcp"])).stdout).toMatch(/tracker +http:\/\/127\S+ +expired/);
});

test("two processes whose token is refused at the same moment refresh it once", async () => {
  const service = closing(await startOAuthMcp());
  const { model, home, ask } = await terminalWorld({
    config: { tools: { mcpServers: { tracker: { url: service.url } } } },
  });
  const login = home.start(["mcp", "login", "tracker"]);
  await login.prints("/authorize");
  await fetch(await service.agree(login.stdout.trim()));
  await login.exited;

  Object.assign(service.state, { access: "", refusals: 0, refusalsBeforeRefresh: 2 });
  model.respond(
    ({ lastToolResults: [result] }) => result?.text ?? call("mcp", { action: "call", tool: "mcp_tracker_whoami" }),
  );
  const answers = await Promise.all(["a", "b"].map((name) => ask("Who am I?", "-s", name)));
  expect(answers.map(({ stdout }) => stdout)).toEqual(Array(2).fill("You hold [secret:tracker.login]\n"));
  expect(service.state.refreshes).toBe(1);
});
