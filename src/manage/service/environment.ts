import type { Config } from "../../config/config.ts";
import { PROVIDERS } from "../../config/providers.ts";

const ALWAYS_READ =
  /^(ANTHROPIC_(AUTH_TOKEN|BASE_URL)|(https?|all|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|TZ|LANG|LC_ALL)$/i;

/** What the gateway takes from this shell, and a service would start without. */
export function neededVariables({ env, text = "", tools, agents }: Config): Record<string, string> {
  const named = new Set([
    ...[...text.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => name),
    ...Object.values(PROVIDERS).map(({ keyVariable }) => keyVariable),
    ...tools.exec.allowedEnvKeys,
  ]);
  // A TZ that came from the config is not the shell's.
  const isFromShell = (name: string): boolean => name !== "TZ" || !agents.defaults.timezone;
  const isNeeded = (name: string): boolean => named.has(name) || (ALWAYS_READ.test(name) && isFromShell(name));
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value !== undefined && /^[a-z_]\w*$/i.test(name) && isNeeded(name) ? [[name, value]] : [],
    ),
  );
}

/** For `sh` to read. */
export function environmentFile(variables: Record<string, string>): string {
  const lines = Object.entries(variables).map(
    ([name, value]) => `export ${name}='${value.replaceAll("'", "'\\''")}'\n`,
  );
  return `# Written by: nanobot gateway install-service\n${lines.join("")}`;
}
