// Shares MCP servers between versions of the config, and between the gateway and its terminals. A server whose
// settings stay the same keeps running through an edit, with whatever state it has, such as an open browser.
import type { Config } from "../../config/config.ts";
import type { McpServerSettings } from "../../config/schema.ts";
import type { Logger } from "../../lib/log.ts";
import { environmentOf } from "./launch.ts";
import type { Server } from "./server.ts";

export interface ServerLease {
  name: string;
  server(): Promise<Server>;
  /** The server is closed when its last lease is released. */
  release(): Promise<void>;
}

interface Pooled {
  leases: number;
  open(): Promise<Server>;
  opened?: Promise<Server>;
}

export class ServerPool {
  readonly #servers = new Map<string, Pooled>();

  /** Taking a lease neither loads the SDK nor starts the server. */
  lease(name: string, settings: McpServerSettings, config: Config, log: Logger): ServerLease {
    // Who may use a server, and how the prompt describes it, is nothing that the server itself knows of.
    const own = { ...settings, guests: undefined, description: undefined };
    // A terminal whose PATH differs might mean another program, so it gets a server of its own.
    const key = JSON.stringify([name, own, settings.command && environmentOf(settings, config)]);
    const open = async (): Promise<Server> => (await import("./server.ts")).openServer(name, settings, config, log);
    const pooled = this.#servers.get(key) ?? { leases: 0, open };
    this.#servers.set(key, pooled);
    pooled.leases++;
    let released = false;
    return {
      name,
      async server() {
        if (released) throw new Error("nanobot is shutting down.");
        return (pooled.opened ??= pooled.open());
      },
      release: async () => {
        if (released) return;
        released = true;
        if (--pooled.leases > 0) return;
        this.#servers.delete(key);
        await (await pooled.opened)?.close();
      },
    };
  }
}
