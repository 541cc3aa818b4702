import type { Config } from "../../config/config.ts";
import { proxySettings } from "../../config/proxies.ts";
import { describeProxy, exemptions, proxyVariable, requireProxy } from "../../lib/http/proxy.ts";
import { examine, type Finding } from "./finding.ts";

/** The line of `status` that names each proxy and what sets it. Without a proxy there is no line. */
export function examineProxies(config: Config): Promise<Finding>[] {
  const variables = [proxyVariable("https", config.env), proxyVariable("http", config.env)].filter((set) => !!set);
  const sources = new Map([...variables.map(({ name, value }) => [name, value] as const), ...proxySettings(config)]);
  if (sources.size === 0) return [];

  function summarise(): string {
    const sourcesOf = new Map<string, string[]>();
    for (const [source, address] of sources) {
      const proxy = describeProxy(requireProxy(source, address));
      sourcesOf.set(proxy, [...(sourcesOf.get(proxy) ?? []), source]);
    }
    const parts = [...sourcesOf].map(([proxy, names]) => `${proxy} (${names.join(", ")})`);
    const exempt = variables.length > 0 ? exemptions(config.env) : [];
    return [...parts, ...(exempt.length > 0 ? [`NO_PROXY: ${exempt.join(", ")}`] : [])].join("; ");
  }
  return [examine("proxy", summarise)];
}
