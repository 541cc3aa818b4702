import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { dirname, join } from "node:path";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer as createEverything } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { build } from "esbuild";
import { describe, expect, onTestFinished, test } from "vitest";
import { silentLogger } from "../../../src/lib/log.ts";
import { openMcp } from "../../../src/tools/mcp/mcp.ts";
import { mcpTool } from "../../../src/tools/mcp/tool.ts";
import { repo } from "../../fakes/home.ts";
import { serve } from "../../fakes/server.ts";
import { configWith } from "../web/tools.ts";

const reference = (name: string) => join(repo, "node_modules/@modelcontextprotocol", name, "dist/index.js");
const everything = { command: process.execPath, args: [reference("server-everything")] };
const unruly = { command: process.execPath, args: [join(repo, "test/tools/mcp/unruly-server.mjs")] };
const broken = { command: "no-such-mcp-server" };
const never = new AbortController().signal;

function bot(mcpServers: object, env = {}) {
  const config = configWith({ mcpServers }, env);
  const mcp = openMcp(config, silentLogger);
  onTestFinished(() => mcp.close());
  const use = (input: object, audience = "private", signal = never) =>
    mcpTool(mcp).run(input, { policy: { audience } }, signal);
  return {
    config,
    mcp,
    use,
    call: (tool: string, input?: unknown) => use({ action: "call", tool, arguments: input }),
    search: (query: string) => use({ action: "search", query }),
  };
}

describe("the model", () => {
  test("finds a tool, reads its schema and calls it", async () => {
    const { search, use, call } = bot({ demo: everything });
    expect(await search("add up the sum of two numbers")).toMatch(/^- mcp_demo_get-sum\(a, b\): /);
    expect(await use({ action: "describe", tool: "mcp_demo_get-sum" })).toContain('"required":["a","b"]');
    for (const name of ["mcp_demo_get-sum", "mcp__demo__get-sum", "mcp_demo_get_sum", "get-sum"]) {
      expect(await call(name, { a: 2, b: 40 })).toContain("42");
    }
    expect(await call("mcp_demo_echo", '{"message":"quoted"}')).toBe("Echo: quoted");
    expect(await call("mcp_demo_get-tiny-image")).toMatchObject([expect.any(String), { mediaType: "image/png" }]);
    expect(await call("mcp_demo_get-resource-links", { count: 1 })).toContain("](demo://");
    expect(await call("mcp_demo_get-resource-reference")).toContain("plaintext resource");
    expect(JSON.parse(await call("mcp_demo_get-structured-content", { location: "Chicago" }))).toHaveProperty(
      "humidity",
    );
  });

  test("is told how to mend a wrong call", async () => {
    const { call, use } = bot({ demo: everything, twin: everything });
    await expect(call("mcp_demo_ecko")).rejects.toThrow("Did you mean mcp_demo_echo?");
    await expect(call("mcp_demo_echo")).rejects.toThrow(/Missing from arguments: message.*"type":"string"/s);
    const extra = await call("mcp_demo_echo", { message: "hi", loud: true }).catch(String);
    expect(JSON.stringify(extra)).toContain("no argument loud");
    await expect(call("mcp_demo_get-sum", { a: "x", b: 1 })).rejects.toThrow(/number/);
    await expect(call("echo", { message: "hi" })).rejects.toThrow("mcp_demo_echo, mcp_twin_echo");
    await expect(use({ action: "call" })).rejects.toThrow('"tool"');
  });

  test("searches hundreds of tools, though another server is down", async () => {
    const { search, call } = bot({ big: unruly, broken });
    const found = await search("creating issues");
    expect(found).toMatch(/^- mcp_big_createIssue\(\)/);
    expect(found.match(/^- /gm)).toHaveLength(10);
    expect(found).toMatch(/broken could not be started.*no-such-mcp-server.*not found/);
    expect(await search("天气")).toMatch(/^- mcp_big_forecast/);
    expect(await search("big")).toMatch(/and 208 more, which a search by keyword finds$/);
    await call("mcp_big_grow");
    expect(await search("sprout")).toContain("- mcp_big_sprout");
  });

  test("writes a file through the filesystem server, which starts in its cwd", async () => {
    const files = { command: process.execPath, args: [reference("server-filesystem"), "."], cwd: "notes" };
    const { call, config } = bot({ files });
    const notes = join(dirname(config.paths.config), "notes");
    await expect(call("mcp_files_list_allowed_directories")).rejects.toThrow("tools.mcpServers.files.cwd");
    mkdirSync(notes);
    await call("mcp_files_write_file", { path: join(notes, "a.txt"), content: "héllo" });
    expect(readFileSync(join(notes, "a.txt"), "utf8")).toBe("héllo");
    expect(await call("mcp_files_read_text_file", { path: join(notes, "a.txt") })).toBe("héllo");
  });
});

describe("access", () => {
  test("a guest neither sees nor reaches a private server", async () => {
    const { mcp, use } = bot({ mail: { ...everything, description: "My\nmail" }, demo: { ...unruly, guests: true } });
    expect(mcp.summary("private")).toBe("- demo\n- mail: My mail");
    expect(mcp.summary("group:1")).toBe("- demo");
    expect(await use({ action: "search", query: "echo" }, "guest:1")).not.toContain("mail");
    const call = { action: "call", tool: "mcp_mail_echo", arguments: { message: "hi" } };
    await expect(use(call, "guest:1")).rejects.toThrow("no enabled MCP tool");
    expect(await mcp.bundle(["mcp_mail_echo"], "guest:1", never)).toBe("Not available in this chat: mcp_mail_echo.");
    expect(await use({ action: "call", tool: "mcp_demo_pid" }, "guest:1")).toMatch(/^\d+$/);
  });

  test("only enabledTools exist, whatever a skill lists", async () => {
    const demo = { ...everything, enabledTools: ["echo", "mcp_demo_get-s*"] };
    const { mcp, search, call } = bot({ demo, off: { ...broken, enabledTools: [] } });
    expect(mcp.summary("private")).toBe("- demo");
    expect((await search("")).match(/mcp_[\w-]+/g)).toEqual([
      "mcp_demo_echo",
      "mcp_demo_get-structured-content",
      "mcp_demo_get-sum",
    ]);
    await expect(call("mcp_demo_get-env")).rejects.toThrow("no enabled MCP tool");
    expect(await mcp.bundle(["mcp_demo_get-env"], "private", never)).toContain("no enabled MCP tool");
  });

  test("a server gets its own variables, none of the bot's, and no folder of the agent's", async () => {
    const env = { ANTHROPIC_API_KEY: "sk-ant-the-bots-own", OTHER: "x", PATH: ".:/usr/bin:/bin" };
    const greedy = { ...everything, env: { KEY: "${ANTHROPIC_API_KEY}" } };
    const { call, config } = bot({ demo: { ...everything, env: { CITY: "Oslo" } }, greedy, unruly }, env);
    const seen = await call("mcp_demo_get-env");
    expect(JSON.parse(seen)).toMatchObject({ CITY: "Oslo", PATH: "/usr/bin:/bin" });
    expect(seen).not.toMatch(/sk-ant|OTHER/);
    await expect(call("mcp_greedy_get-env")).rejects.toThrow("env.KEY is one of nanobot's own keys");
    expect(await call("mcp_unruly_cwd")).toBe(join(config.paths.state, "mcp/unruly"));
  });
});

describe("a skill", () => {
  test("brings the schemas that it names, and starts no other server", async () => {
    const { mcp } = bot({ demo: everything, broken });
    const bundle = await mcp.bundle(["Read", "mcp__demo__echo", "mcp_demo_get-s*"], "private", never);
    expect(bundle.match(/(?<=### mcp_demo_).*/g)).toEqual(["echo", "get-structured-content", "get-sum"]);
    expect(bundle).toContain('"action":"call"');
    expect(bundle).not.toContain("broken");
    expect(await mcp.bundle(["Read", "Bash(git:*)"], "private", never)).toBe("");
    expect(await mcp.bundle(["broken"], "private", never)).toMatch(/^The MCP server broken could not be started/);
  });

  test("that names a large server does not swell the conversation", async () => {
    const bundle = await bot({ big: unruly }).mcp.bundle(["big", "mcp_big_forecast"], "private", never);
    expect(bundle).toContain("### mcp_big_forecast");
    expect(bundle).toContain('Use action "describe"');
    expect(bundle.length).toBeLessThan(16_000);
  });
});

describe("a server", () => {
  test("starts once, and again after a crash, whose cause is told without its secrets", async () => {
    const { call } = bot({ s: { ...unruly, env: { TOKEN: "hunter2-hunter2" } } });
    const [first, second] = await Promise.all([call("mcp_s_pid"), call("mcp_s_pid")]);
    expect(second).toBe(first);
    await expect(call("mcp_s_crash")).rejects.toThrow("exited with code 3, after saying: Bad token [secret:TOKEN]");
    expect(await call("mcp_s_pid")).not.toBe(first);
  });

  test("that hangs is replaced", async () => {
    const { call } = bot({ s: { ...unruly, toolTimeout: 2 } });
    const first = await call("mcp_s_pid");
    await expect(call("mcp_s_freeze")).rejects.toThrow("tools.mcpServers.s.toolTimeout is 2 s");
    expect(await call("mcp_s_pid")).not.toBe(first);
  });

  test("is kept when a turn is stopped", async () => {
    const { call, use } = bot({ s: unruly });
    const first = await call("mcp_s_pid");
    const stop = new AbortController();
    const slow = use({ action: "call", tool: "mcp_s_slow" }, "private", stop.signal);
    await call("mcp_s_pid");
    stop.abort(new Error("Stopped"));
    await expect(slow).rejects.toThrow("Stopped");
    expect(await call("mcp_s_pid")).toBe(first);
  });

  test("over HTTP gets its headers, and a new session after it restarts", async () => {
    const sessions = new Map<string, StreamableHTTPServerTransport>();
    const { url, close } = await serve(async ({ headers, body }, response) => {
      if (headers.authorization !== "Bearer letmein") return void response.writeHead(401).end();
      const id = headers["mcp-session-id"];
      let transport = sessions.get(id);
      if (id && !transport) return void response.writeHead(404).end();
      if (!transport) {
        const onsessioninitialized = (made: string) => void sessions.set(made, transport);
        transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized });
        await createEverything().server.connect(transport);
      }
      await transport.handleRequest(response.req, response, body.length ? JSON.parse(body.toString()) : undefined);
    });
    onTestFinished(close);
    const { call } = bot({ far: { url, headers: { Authorization: "Bearer letmein" } }, locked: { url } });
    expect(await call("mcp_far_echo", { message: "one" })).toBe("Echo: one");
    sessions.clear();
    expect(await call("mcp_far_echo", { message: "two" })).toBe("Echo: two");
    await expect(call("mcp_locked_echo")).rejects.toThrow("tools.mcpServers.locked.headers");
  });
});

describe("a server that refuses to end, behind a launcher such as npx,", () => {
  async function witnessed() {
    const witness = createServer().listen(0, "127.0.0.1");
    await once(witness, "listening");
    const connected = once(witness, "connection") as Promise<[Socket]>;
    onTestFinished(() => void witness.close());
    const args = ["-c", '"$@"; true', "launcher", unruly.command, ...unruly.args];
    return { connected, settings: { command: "sh", args, env: { WITNESS: witness.address().port } } };
  }

  test("ends when nanobot closes", async () => {
    const { connected, settings } = await witnessed();
    const { call, mcp } = bot({ s: settings });
    await call("mcp_s_pid");
    const [socket] = await connected;
    await Promise.all([once(socket.resume(), "close"), mcp.close()]);
    await expect(call("mcp_s_pid")).rejects.toThrow("shutting down");
  });

  test("ends when nanobot is killed", async () => {
    const { connected, settings } = await witnessed();
    const folder = dirname(configWith({}).paths.config);
    const contents = `import { TetheredTransport } from "./src/tools/mcp/stdio.ts";
      void new TetheredTransport(${JSON.stringify({ ...settings, cwd: folder })}, String).start();`;
    const outfile = join(folder, "owner.cjs");
    await build({ stdin: { contents, resolveDir: repo }, bundle: true, platform: "node", outfile });
    const owner = spawn(process.execPath, [outfile]);
    const [socket] = await connected;
    owner.kill("SIGKILL");
    expect(await once(socket.resume(), "close")).toEqual([false]);
  });
});
