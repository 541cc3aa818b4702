import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { silentLogger } from "../../../src/lib/log.ts";
import { openMcp } from "../../../src/tools/mcp/mcp.ts";
import { closing } from "../../e2e/world.ts";
import { repo } from "../../fakes/home.ts";
import { png } from "../../fakes/images.ts";
import { sendJson, serve } from "../../fakes/server.ts";
import { configWith } from "../web/tools.ts";

const program = join(repo, "test/tools/mcp/odd-server.mjs");
const never = new AbortController().signal;
const overStdio = async () => ({ command: process.execPath, args: [program] });

async function overHttp(modern: boolean) {
  const { resultOf } = await import(program);
  const server = await serve(async ({ method, body }, response) => {
    if (method !== "POST") return void response.writeHead(405).end();
    const request = JSON.parse(body.toString());
    if (!("id" in request)) return void response.writeHead(202).end();
    const result = resultOf(request, modern);
    const outcome = result ? { result } : { error: { code: -32_601, message: "Method not found" } };
    sendJson(response, 200, { jsonrpc: "2.0", id: request.id, ...outcome });
  });
  return { url: closing(server).url };
}

function open(odd: object) {
  const mcp = openMcp(configWith({ mcpServers: { odd } }), silentLogger);
  onTestFinished(() => mcp.close());
  return {
    search: () => mcp.search("odd", "private", never),
    call: (tool: string, input = {}) => mcp.call(`mcp_odd_${tool}`, input, "private", never),
  };
}

describe.each([
  ["stdio", overStdio],
  ["HTTP", () => overHttp(false)],
  ["HTTP with the newest protocol", () => overHttp(true)],
])("a server that bends the protocol, over %s", (_transport, start) => {
  test("has every tool that has a name", async () => {
    const { search, call } = open(await start());
    expect((await search()).match(/odd_\w+\(.*\)/g)).toEqual([
      "odd_untyped(city)",
      "odd_bare()",
      "odd_quoted(city?)",
      "odd_snake(city?, any?)",
      "odd_reply()",
    ]);
    await expect(call("untyped")).rejects.toThrow("Missing from arguments: city.");
    expect(await call("bare", { result: { content: [{ type: "text", text: "ran" }] } })).toBe("ran");
  });

  test("loses nothing of an odd result", async () => {
    const { call } = open(await start());
    const reply = (result: object) => call("reply", { result });
    const text = { type: "text", text: "kept", annotations: null };
    expect(await reply({ content: "plain", isError: null, structuredContent: null })).toBe("plain");
    expect(await reply({ content: text })).toBe("kept");
    expect(await reply({ content: [text, { type: "json", json: [1] }, { type: "text", text: 42 }, null] })).toBe(
      'kept\n{"type":"json","json":[1]}\n42',
    );
    expect(await reply({ temperature: 21 })).toBe('{"temperature":21}');
    expect(await reply({ structuredContent: [1, 2] })).toBe("[1,2]");
    expect(await reply({ content: [], structuredContent: { other: 1 } })).toBe('{"other":1}');
    const image = { type: "image", data: `data:image/png;base64,${png().toString("base64")}` };
    expect(await reply({ content: [image] })).toMatchObject([{ mediaType: "image/png" }]);
    await expect(reply({ content: "No such city", isError: "true" })).rejects.toThrow("No such city");
  });
});

test("a program's bare result or error is an answer, and is not waited out", async () => {
  const { call } = open(await overStdio());
  expect(await call("reply", { result: "just text" })).toBe("just text");
  expect(await call("reply", { result: null })).toBe("(no output)");
  await expect(call("reply", { error: "Out of ink" })).rejects.toThrow("Out of ink");
});
