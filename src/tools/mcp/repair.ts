// The SDK refuses a whole answer for one field that bends the protocol. These functions put an answer into the
// protocol's form first. They keep what nanobot reads, and drop the rest, which could only cause a refusal.
import {
  Client,
  type JSONRPCResponse,
  SUPPORTED_PROTOCOL_VERSIONS,
  type Transport,
} from "@modelcontextprotocol/client";
import * as z from "zod";
import { isRecord, parseIfJson } from "../../lib/text/keys.ts";

type Result = Record<string, unknown>;

const REPAIRS: Record<string, (result: Result) => Result> = {
  initialize: repairInitializeResult,
  "tools/list": repairToolList,
  "tools/call": repairCallResult,
};

/** A client that repairs each result before the SDK checks it. */
export class TolerantClient extends Client {
  /** The method of each request that waits for its response, by id. */
  readonly #waiting = new Map<string, string>();

  override connect(transport: Transport, options?: Parameters<Client["connect"]>[1]): Promise<void> {
    const send = transport.send.bind(transport);
    transport.send = (message, sendOptions) => {
      if ("id" in message && "method" in message) this.#waiting.set(String(message.id), message.method);
      return send(message, sendOptions);
    };
    return super.connect(transport, options);
  }

  protected override _onresponse(response: JSONRPCResponse): void {
    const repair = REPAIRS[this.#waiting.get(String(response.id)) ?? ""];
    this.#waiting.delete(String(response.id));
    super._onresponse(repair && "result" in response ? { ...response, result: repair(response.result) } : response);
  }
}

/** Repairs the JSON-RPC frame of a response, such as `"error": null` beside a result. Other messages are unchanged. */
export function repairFrame(message: unknown): unknown {
  if (!isRecord(message) || "method" in message || !("result" in message || "error" in message)) return message;
  const { id, result, error } = message;
  if (!error) return { jsonrpc: "2.0", id, result: isRecord(result) ? result : { content: result } };
  const { code, message: words = error, data } = isRecord(error) ? error : ({} as Result);
  return { jsonrpc: "2.0", id, error: { code: Number.isInteger(code) ? code : -32_000, message: asText(words), data } };
}

/**
 * Tools work the same in all protocol versions that use `initialize`, and some servers have tools without declaring
 * them.
 */
function repairInitializeResult({ protocolVersion }: Result): Result {
  return {
    protocolVersion: SUPPORTED_PROTOCOL_VERSIONS.find((known) => known === protocolVersion) ?? "2024-11-05",
    capabilities: { tools: {} },
    serverInfo: { name: "server", version: "0" },
  };
}

/**
 * Drops only tools that have no name. Output schemas are removed, so that a result which breaks its schema is still
 * read.
 */
function repairToolList({ tools, nextCursor, ...rest }: Result): Result {
  const repaired = (Array.isArray(tools) ? tools : []).filter(isRecord).flatMap((tool) => {
    const { name, title, description, inputSchema = tool.input_schema ?? tool.parameters } = tool;
    if (typeof name !== "string" || name === "") return [];
    const words = Object.entries({ title, description }).filter(([, text]) => typeof text === "string");
    return { name, ...Object.fromEntries(words), inputSchema: repairSchema(inputSchema) };
  });
  return { ...rest, tools: repaired, ...(typeof nextCursor === "string" && nextCursor !== "" && { nextCursor }) };
}

function repairSchema(given: unknown): Result {
  const schema = typeof given === "string" ? parseIfJson(given) : given;
  const { properties, required, $schema: _dialect, ...rest } = isRecord(schema) ? schema : ({} as Result);
  const described = Object.entries(isRecord(properties) ? properties : {}).map(([key, value]): [string, unknown] => [
    key,
    isRecord(value) ? value : typeof value === "string" ? { type: value } : {},
  ]);
  return {
    ...rest,
    type: "object",
    ...(isRecord(properties) && { properties: Object.fromEntries(described) }),
    ...(Array.isArray(required) && { required: required.filter((key) => typeof key === "string") }),
  };
}

const label = z.string().catch("");
const mimeType = z.string().catch("unknown");
/** Some servers send a data: URL, or break the lines. */
const base64 = z
  .string()
  .transform((data) => Buffer.from(data.replace(/^data:[^,]*,/, ""), "base64").toString("base64"));
const knownBlock = z.union([
  z.object({ type: z.literal(["image", "audio"]), data: base64, mimeType }),
  z.object({ type: z.literal("resource_link"), uri: z.string(), name: label, description: label }),
  z.object({
    type: z.literal("resource"),
    resource: z.union([z.object({ uri: label, text: z.string() }), z.object({ uri: label, blob: base64, mimeType })]),
  }),
]);

/** Whatever has no known form reaches the model as JSON: the tool has run, so its result must not be lost. */
function repairCallResult(result: Result): Result {
  const { resultType, content, structuredContent, isError, _meta, ...rest } = result;
  if (resultType !== undefined && resultType !== "complete") return result;
  const isStructured = isRecord(structuredContent);
  const stray = content == null && !isStructured && Object.keys(rest).length > 0 ? rest : undefined;
  const blocks = [...[content].flat(), isStructured ? undefined : structuredContent, stray].filter(
    (each) => each != null,
  );
  return {
    ...(resultType && { resultType }),
    content: blocks.map(repairBlock),
    ...(isStructured && { structuredContent }),
    isError: isError === true || isError === "true",
  };
}

function repairBlock(block: unknown): unknown {
  const isText = isRecord(block) && block.type === "text" && "text" in block;
  return knownBlock.safeParse(block).data ?? { type: "text", text: asText(isText ? (block.text ?? "") : block) };
}

function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}
