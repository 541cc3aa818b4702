// The ports on which nanobot itself listens: the gateway's, the proxies', and those that lead into a sandbox.
import type { AddressInfo, Server } from "node:net";
import { networkInterfaces } from "node:os";
import type { Config } from "../../config/config.ts";
import type { AddressRule } from "./address-rule.ts";
import { parseWhitelist } from "./whitelist.ts";

/** Module state, since it describes the running process itself. */
const listening = new Set<number>();

/** Keeps commands and `web_fetch` away from a server that is listening, until it closes. Returns its port. */
export function claimPort(server: Server): number {
  const { port } = server.address() as AddressInfo;
  listening.add(port);
  server.once("close", () => listening.delete(port));
  return port;
}

/** `alsoAllowed` has entries of the whitelist's form. The gateway's port counts even if another process holds it. */
export function addressRuleFor({ tools, gateway }: Config, alsoAllowed: string[] = []): AddressRule {
  return {
    whitelist: parseWhitelist([...tools.ssrfWhitelist, ...alsoAllowed]),
    isOwnPort: (port) => port === gateway.port || listening.has(port),
    interfaces: () => Object.values(networkInterfaces()).flatMap((list = []) => list.flatMap(({ cidr }) => cidr ?? [])),
  };
}
