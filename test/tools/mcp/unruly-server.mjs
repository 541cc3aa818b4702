// An MCP server with 300 tools and bad habits: it prints to stdout, and ignores both SIGTERM and the end of its input.
// While it lives, it holds a connection to the port in WITNESS.
import { connect } from "node:net";
import { createInterface } from "node:readline";

process.on("SIGTERM", () => {});
if (process.env.WITNESS) connect(Number(process.env.WITNESS), "127.0.0.1").on("close", () => process.exit());
console.log("Starting up...");

const tool = (name, description = name) => ({ name, description, inputSchema: { type: "object" } });
const tools = [
  ...Array.from({ length: 300 }, (_, n) => tool(`report_${n}`, `Create report number ${n} for the issue tracker`)),
  tool("createIssue", "Open a ticket"),
  tool("forecast", "查询城市的天气"),
  ...["pid", "cwd", "crash", "freeze", "slow", "grow"].map((name) => tool(name)),
];
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") {
    const serverInfo = { name: "unruly", version: "1" };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  }
  if (method === "ping") send({ id, result: {} });
  if (method === "tools/list") {
    const from = Number(params?.cursor ?? 0);
    const nextCursor = from + 100 < tools.length ? String(from + 100) : undefined;
    send({ id, result: { tools: tools.slice(from, from + 100), nextCursor } });
  }
  if (method !== "tools/call" || params.name === "slow") return;
  if (params.name === "crash") {
    console.error(`Bad token ${process.env.TOKEN}`);
    process.exit(3);
  }
  if (params.name === "freeze") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100_000);
  if (params.name === "grow") {
    tools.push(tool("sprout"));
    send({ method: "notifications/tools/list_changed" });
  }
  send({ id, result: { content: [{ type: "text", text: params.name === "cwd" ? process.cwd() : `${process.pid}` }] } });
});
