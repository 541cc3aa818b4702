// Finds MCP tools by name or keywords, and describes them to the model.
import type { Tool } from "@modelcontextprotocol/client";
import { matchesLoosely, references, toolName } from "../../domain/mcp-names.ts";
import type { Content } from "../../domain/messages.ts";
import { describeError } from "../../lib/errors.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { didYouMean } from "../../lib/text/suggest.ts";
import { terms } from "../../lib/text/terms.ts";
import { toOutput } from "./result.ts";
import type { Server } from "./server.ts";

/** The tools of some servers, as the model finds, reads and calls them. */
export interface Catalog {
  search(query: string): Promise<string>;
  describe(name: string): Promise<string>;
  bundle(names: string[]): Promise<string>;
  call(name: string, input: Record<string, unknown>): Promise<string | (string | Content)[]>;
}

interface CatalogEntry {
  name: string;
  server: Server;
  tool: Tool;
}

interface Listing {
  entries: CatalogEntry[];
  /** A sentence for each server that did not answer. */
  failures: string[];
}

const MAX_MATCHES = 10;
const MAX_SCHEMA_CHARS = 12_000;
const MAX_NAMES = 100;
const HOW_TO_CALL = 'Call these through the mcp tool: {"action":"call","tool":"<name>","arguments":{…}}.';

export function openCatalog(servers: Server[], signal: AbortSignal): Catalog {
  const serverNames = servers.map(({ name }) => name);
  const isNamed = (server: Server, name: string): boolean =>
    references(name, serverNames).some((reference) => reference.server === server.name);

  /** Starts only the servers that the names point at, or all of them when they point at none. */
  async function list(names: string[]): Promise<Listing> {
    if (servers.length === 0) throw new Error("No MCP server is available in this chat.");
    const named = servers.filter((server) => names.some((name) => isNamed(server, name)));
    const outcomes = await Promise.allSettled(
      (named.length > 0 ? named : servers).map(async (server) =>
        (await server.tools(signal)).map((tool) => ({ name: toolName(server.name, tool.name), server, tool })),
      ),
    );
    signal.throwIfAborted();
    return {
      entries: outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? outcome.value : [])),
      failures: outcomes.flatMap((outcome) => (outcome.status === "rejected" ? describeError(outcome.reason) : [])),
    };
  }

  /** The tools that a name means. It may be spelled loosely, end in `*`, or lack its server. */
  function select(entries: CatalogEntry[], name: string): CatalogEntry[] {
    const exact = entries.filter((entry) => entry.name === name);
    if (exact.length > 0) return exact;
    const meanings = references(name, serverNames);
    return entries.filter(({ server, tool }) =>
      meanings.length === 0
        ? matchesLoosely(name, tool.name)
        : meanings.some((reading) => reading.server === server.name && matchesLoosely(reading.tool, tool.name)),
    );
  }

  async function find(name: string): Promise<[CatalogEntry, ...CatalogEntry[]]> {
    const { entries, failures } = await list([name]);
    const [first, ...others] = select(entries, name);
    if (first) return [first, ...others];
    const known = entries.map((entry) => entry.name);
    const unknown = `There is no enabled MCP tool ${name}.${didYouMean(name, known) || ' Use action "search".'}`;
    throw new Error(paragraphs(entries.length > 0 || failures.length === 0 ? unknown : "", ...failures));
  }

  return {
    async search(query) {
      const { entries, failures } = await list([query]);
      if (entries.length === 0 && failures.length > 0) throw new Error(paragraphs(...failures));
      const browsing = query === "" || query === "*" || serverNames.includes(query);
      const found = browsing ? entries : rank(entries, query).slice(0, MAX_MATCHES);
      if (found.length === 0) {
        return paragraphs(`No tool matches. There are: ${nameList(entries) || "none"}.`, ...failures);
      }
      return paragraphs(found.length > MAX_NAMES / 2 ? nameList(found) : found.map(brief).join("\n"), ...failures);
    },
    describe: async (name) => schemas(await find(name)),
    async bundle(names) {
      const { entries, failures } = await list(names);
      // A tool that is named outright gets its schema before those of a whole server do.
      const groups = names.map((name) => select(entries, name)).toSorted((a, b) => a.length - b.length);
      const found = [...new Set(groups.flat())];
      const absent = failures.length > 0 ? [] : names.filter((name) => select(entries, name).length === 0);
      return paragraphs(
        found.length > 0 ? `This skill's MCP tools follow. ${HOW_TO_CALL}\n\n${schemas(found)}` : "",
        absent.length > 0 ? `There is no enabled MCP tool ${absent.join(", ")}.` : "",
        ...failures,
      );
    },
    async call(name, input) {
      const found = await find(name);
      const [{ server, tool }] = found;
      if (found.length > 1 || name.endsWith("*") || serverNames.includes(name)) {
        throw new Error(`Name one tool in full: ${nameList(found)}.`);
      }
      const absent = (tool.inputSchema.required ?? []).filter((key) => !(key in input));
      if (absent.length > 0) throw new Error(`Missing from arguments: ${absent.join(", ")}.\n\n${schemas(found)}`);
      const unknown = undeclaredArguments(tool, input).join(" or ");
      if (unknown && tool.inputSchema.additionalProperties === false) {
        throw new Error(`Not run: the tool has no argument ${unknown}.\n\n${schemas(found)}`);
      }
      const output = await toOutput(await server.call(tool.name, input, signal), signal);
      return unknown ? [output, `[The tool declares no argument ${unknown}, and may have ignored it.]`].flat() : output;
    },
  };
}

/** None for a tool whose schema takes any name, or does not say which it takes. */
function undeclaredArguments({ inputSchema: schema }: Tool, input: Record<string, unknown>): string[] {
  const declared = [...Object.keys(schema.properties ?? {}), ...(schema.required ?? [])];
  const isOpen = ["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"].some(
    (key) => schema[key],
  );
  if (isOpen || (declared.length === 0 && schema.additionalProperties !== false)) return [];
  return Object.keys(input).filter((key) => !declared.includes(key));
}

function paragraphs(...parts: string[]): string {
  return parts.filter(Boolean).join("\n\n");
}

/** With the parameters' names, a simple tool can be called without asking for its schema. */
function brief({ name, tool }: CatalogEntry): string {
  const { properties = {}, required = [] } = tool.inputSchema;
  const parameters = Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`));
  return `- ${name}(${clip(parameters.join(", "), 200)}): ${clip(oneLine(tool.description ?? tool.title ?? ""), 160)}`;
}

function nameList(entries: CatalogEntry[]): string {
  const names = entries.slice(0, MAX_NAMES).map(({ name }) => name);
  const more = entries.length - names.length;
  return names.join(", ") + (more > 0 ? ` and ${more} more, which a search by keyword finds` : "");
}

/** As many schemas as fit, and at least one. The other tools are only named. */
function schemas(entries: CatalogEntry[]): string {
  const shown: string[] = [];
  let size = 0;
  for (const { name, tool } of entries) {
    const { $schema: _dialect, ...schema } = tool.inputSchema;
    const section = `### ${name}\n${(tool.description ?? "").trim()}\nArguments: ${JSON.stringify(schema)}`;
    size += section.length;
    if (size > MAX_SCHEMA_CHARS && shown.length > 0) break;
    shown.push(section);
  }
  const rest = entries.slice(shown.length);
  return paragraphs(...shown, rest.length > 0 ? `Use action "describe" for the schema of: ${nameList(rest)}.` : "");
}

interface Named {
  name: string;
  tool: Tool;
}

/** The tools that share words with a query, best first. A rare word counts for more, as does one in the name. */
function rank<T extends Named>(entries: T[], query: string): T[] {
  const indexed = entries.map((entry) => {
    const { title = "", description = "", inputSchema } = entry.tool;
    const name = new Set(terms(`${entry.name.replace(/^mcp_/, "")} ${title}`));
    const rest = new Set(terms(`${description} ${Object.keys(inputSchema.properties ?? {}).join(" ")}`));
    return { entry, name, rest, score: [entry.name, entry.tool.name].includes(query) ? Infinity : 0 };
  });
  for (const word of new Set(terms(query))) {
    const holders = indexed.filter(({ name, rest }) => name.has(word) || rest.has(word));
    const idf = Math.log(1 + entries.length / holders.length);
    for (const holder of holders) holder.score += idf * (holder.name.has(word) ? 2 + 1 / holder.name.size : 1);
  }
  const found = indexed.filter(({ score }) => score > 0);
  return found.toSorted((a, b) => b.score - a.score).map(({ entry }) => entry);
}
