// Sends an HTTP request, directly or through a proxy.
import http from "node:http";
import { setDefaultAutoSelectFamilyAttemptTimeout, type Socket } from "node:net";
import { errorCode } from "../errors.ts";
import { describeProxy, ProxyError, proxyFor } from "./proxy.ts";

// Node tries a host's addresses in turn, and drops each attempt after 250 ms, which a slow link never meets.
// A longer wait delays those whose first address is dead, so it is raised further only for a second round.
setDefaultAutoSelectFamilyAttemptTimeout(2500);
const SECOND_ROUND = { autoSelectFamilyAttemptTimeout: 15_000 };

export interface HttpRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** Aborts the request, and the reading of its response. */
  signal?: AbortSignal;
  /** The `proxy` setting of whatever makes the request. Without one, the proxy variables apply. */
  proxy?: string;
  /** For a direct connection: decides which addresses a host name leads to, at the moment of connecting. */
  lookup?: http.RequestOptions["lookup"];
  /** For plain HTTP through a proxy: the address to connect to, so that the proxy does not look up the name. */
  address?: string;
}

/**
 * Sends one HTTP request, and resolves when the response's headers arrive. The caller reads or destroys the body.
 * No redirect is followed, so a key never travels further than the host that it was meant for.
 * A proxy's own failure is a `ProxyError`.
 */
export async function sendRequest(target: string | URL, details: HttpRequest = {}): Promise<http.IncomingMessage> {
  const url = new URL(target);
  const { method, headers, body, signal, lookup, address } = details;
  const { request } = url.protocol === "https:" ? await import("node:https") : http;
  const send = (route: http.RequestOptions): Promise<http.IncomingMessage> =>
    new Promise((resolve, reject) => {
      const options = { ...route, method, signal, headers: { ...headers, ...(route.headers as object) } };
      request(url, options, resolve).on("socket", keepErrorListener).on("error", reject).end(body);
    });

  const proxy = proxyFor(url, details.proxy);
  if (!proxy) {
    // A pooled connection would skip the lookup.
    const direct = lookup ? { lookup, agent: false } : {};
    return send(direct).catch((error: unknown) => {
      if (ranOutOfAddresses(error)) return send({ ...direct, ...SECOND_ROUND });
      throw error;
    });
  }

  const { refusalIn, routeThrough } = await import("./tunnel.ts");
  const response = await send(await routeThrough(proxy, url, signal, address)).catch((error: unknown) => {
    if (error instanceof Error && !(error instanceof ProxyError) && !signal?.aborted) mentionProxy(error, proxy);
    throw error;
  });
  const refusal = refusalIn(response, proxy, url);
  if (!refusal) return response;
  response.destroy();
  throw refusal;
}

const ignore = (): void => {};

/**
 * An abort destroys the socket with an error. If the response has just ended, Node takes its own listener off the socket
 * before that error is emitted, and the process would crash.
 */
function keepErrorListener(socket: Socket): void {
  socket.off("error", ignore).on("error", ignore);
}

/** Whether no address of the host connected, and Node cut an attempt short. Nothing has been sent by then. */
function ranOutOfAddresses(error: unknown): boolean {
  return error instanceof AggregateError && error.errors.slice(0, -1).some((each) => errorCode(each) === "ETIMEDOUT");
}

/** Some proxies accept every tunnel and then drop it, and some put in a certificate of their own. */
function mentionProxy(error: Error, proxy: URL): void {
  const isUntrusted = /SELF_SIGNED|^UNABLE_TO_(VERIFY|GET_ISSUER)/.test(errorCode(error) ?? "");
  const fix = isUntrusted ? ". If it inspects traffic, put its certificate's path in NODE_EXTRA_CA_CERTS" : "";
  error.message += `, through the proxy ${describeProxy(proxy)}${fix}`;
}
