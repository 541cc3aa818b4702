import type { Agent } from "node:http";
import { HttpsProxyAgent } from "https-proxy-agent";

const agents = new Map<string, Agent>();

/** A module of its own, so that the library loads only when a proxy is set. */
export function tunnelThrough(proxy: string): Agent {
  const agent = agents.get(proxy) ?? new HttpsProxyAgent(proxy, { keepAlive: true });
  agents.set(proxy, agent);
  return agent;
}
