// The MCP servers of one config, as each audience may use them.
import type { Config } from "../../config/config.ts";
import { references } from "../../domain/mcp-names.ts";
import type { Content } from "../../domain/messages.ts";
import type { Audience } from "../../domain/work.ts";
import type { Logger } from "../../lib/log.ts";
import { oneLine } from "../../lib/text/clip.ts";
import type { Catalog } from "./catalog.ts";
import { ServerPool } from "./pool.ts";

export interface Mcp {
  /** For the prompt: a line for each server that the audience may use. It starts none of them. */
  summary(audience: Audience): string;
  /** The schemas to hand over with a skill's instructions. A server that fails gives a sentence instead. */
  bundle(allowedTools: string[], audience: Audience, signal: AbortSignal): Promise<string>;
  search(query: string, audience: Audience, signal: AbortSignal): Promise<string>;
  describe(tool: string, audience: Audience, signal: AbortSignal): Promise<string>;
  call(
    tool: string,
    input: Record<string, unknown>,
    audience: Audience,
    signal: AbortSignal,
  ): Promise<string | (string | Content)[]>;
  close(): Promise<void>;
}

export function openMcp(config: Config, log: Logger, pool: ServerPool = new ServerPool()): Mcp {
  const configured = config.tools.mcpServers;
  const leases = Object.entries(configured).map(([name, settings]) => pool.lease(name, settings, config, log));

  const namesFor = (audience: Audience): string[] =>
    Object.entries(configured)
      .filter(([, { guests, enabledTools }]) => (guests || audience === "private") && enabledTools.length > 0)
      .map(([name]) => name)
      .toSorted();

  /** A catalog holds only the audience's servers, so nothing done with it can reach or reveal another. */
  async function catalogFor(audience: Audience, signal: AbortSignal): Promise<Catalog> {
    const { openCatalog } = await import("./catalog.ts");
    const names = namesFor(audience);
    const servers = await Promise.all(leases.filter(({ name }) => names.includes(name)).map((lease) => lease.server()));
    return openCatalog(servers, signal);
  }

  return {
    summary: (audience) =>
      namesFor(audience)
        .map((name) => [`- ${name}`, oneLine(configured[name]?.description ?? "")].filter(Boolean).join(": "))
        .join("\n"),
    async bundle(allowedTools, audience, signal) {
      const named = (among: string[]): string[] => allowedTools.filter((name) => references(name, among).length > 0);
      const usable = named(namesFor(audience));
      const withheld = named(Object.keys(configured)).filter((name) => !usable.includes(name));
      const schemas = usable.length > 0 ? await (await catalogFor(audience, signal)).bundle(usable) : "";
      const refusal = withheld.length > 0 ? `Not available in this chat: ${withheld.join(", ")}.` : "";
      return [schemas, refusal].filter(Boolean).join("\n\n");
    },
    search: async (query, audience, signal) => (await catalogFor(audience, signal)).search(query),
    describe: async (tool, audience, signal) => (await catalogFor(audience, signal)).describe(tool),
    call: async (tool, input, audience, signal) => (await catalogFor(audience, signal)).call(tool, input),
    async close() {
      await Promise.all(leases.map((lease) => lease.release()));
    },
  };
}
