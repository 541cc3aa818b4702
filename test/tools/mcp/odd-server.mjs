// An MCP server that bends the protocol wherever hand-written ones do. Run as a program, it speaks over stdio.
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const city = { city: { type: "string" } };
const TOOLS = [
  { name: "untyped", inputSchema: { properties: city, required: ["city", 7] } },
  { name: "bare", description: null, annotations: "read-only", icons: 3 },
  { name: "quoted", inputSchema: JSON.stringify({ type: "object", properties: city }) },
  {
    name: "snake",
    input_schema: { type: ["object", "null"], properties: { city: "string", any: true }, required: null },
  },
  { name: "reply", inputSchema: {}, outputSchema: { type: "object", required: ["absent"], $ref: "#/nowhere" } },
  { name: "bare" },
  { description: "It has no name" },
  null,
];

/** Every tool answers with the `result` in its arguments. `modern` chooses the protocol that has no greeting. */
export function resultOf({ method, params }, modern) {
  const frame = modern ? { resultType: "complete", ttlMs: 0, cacheScope: "private" } : {};
  if (method === "initialize") return { protocolVersion: "1.0", serverInfo: { name: "odd" } };
  if (method === "tools/list") return { ...frame, tools: TOOLS, nextCursor: null };
  if (method === "tools/call") {
    return modern ? { resultType: "complete", ...params.arguments.result } : params.arguments.result;
  }
  if (modern) return { ...frame, supportedVersions: ["2026-07-28"], capabilities: { tools: {} } };
  return undefined;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  createInterface({ input: process.stdin }).on("line", (line) => {
    const request = JSON.parse(line);
    const error = request.params?.arguments?.error ?? null;
    if ("id" in request) console.log(JSON.stringify({ id: request.id, result: resultOf(request) ?? null, error }));
  });
}
