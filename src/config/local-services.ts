// The ports on this machine that nanobot may send its requests and keys to.
import type { Config } from "./config.ts";
import { PROVIDERS } from "./providers.ts";

const LOCAL_ADDRESS = /(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):(\d+)/g;

/**
 * The ports of all loopback addresses in the config and the environment, and the default port of each local provider in
 * use.
 */
export function localServicePorts({
  agents,
  modelPresets,
  providers,
  channels,
  tools,
  env,
  ...rest
}: Config): number[] {
  const named = JSON.stringify([agents, modelPresets, providers, rest]).toLowerCase();
  const inUse = Object.entries(PROVIDERS).filter(([name]) => named.includes(name.toLowerCase()));
  const addresses = JSON.stringify([providers, channels, tools.web, tools.mcpServers, env, inUse]);
  return [...addresses.matchAll(LOCAL_ADDRESS)].map(([, port]) => Number(port));
}
