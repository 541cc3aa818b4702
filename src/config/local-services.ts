// The ports on this machine that nanobot may send its requests and keys to.
import type { Config } from "./config.ts";
import { PROVIDERS } from "./providers.ts";

const LOCAL_ADDRESS = /(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):(\d+)/g;

/** Those in any address of the config or of a variable, and the usual one of each local provider that it names. */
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
