import http from "node:http";

export interface HttpRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** Aborts the request, and the reading of its response. */
  signal?: AbortSignal;
  /** The `proxy` setting of whatever makes the request. */
  proxy?: string;
  /** Decides which address a host name leads to, at the moment of connecting. */
  lookup?: http.RequestOptions["lookup"];
}

/**
 * Sends one HTTP request, and resolves when the response's headers arrive. The caller reads or destroys the body.
 * No redirect is followed, so a key never travels further than the host that it was meant for.
 */
export async function sendRequest(target: string | URL, details: HttpRequest = {}): Promise<http.IncomingMessage> {
  const url = new URL(target);
  const { method, headers, body, signal, proxy, lookup } = details;
  const { request } = url.protocol === "https:" ? await import("node:https") : http;
  const tunnel = proxy ? (await import("./tunnel.ts")).tunnelThrough(proxy) : undefined;
  // A pooled connection would skip the lookup.
  const agent = tunnel ?? (lookup ? false : undefined);
  return new Promise((resolve, reject) => {
    request(url, { method, headers, signal, agent, lookup }, resolve).on("error", reject).end(body);
  });
}
