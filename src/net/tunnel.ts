import type { Agent } from "node:http";
import { HttpsProxyAgent } from "https-proxy-agent";

/** A module of its own, so that the library loads only when a proxy is set. */
export function tunnelThrough(proxy: string): Agent {
  return new HttpsProxyAgent(proxy, { keepAlive: true });
}
