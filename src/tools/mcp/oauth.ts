// OAuth with a remote MCP server: starting a login, using and refreshing its tokens, and revoking them.
//
// The SDK's own provider interface is not used for requests. It refreshes once for each request that fails, so that
// calls side by side spend one refresh token several times.
import { randomBytes } from "node:crypto";
import {
  auth,
  extractWWWAuthenticateParams,
  OAuthError,
  refreshAuthorization,
  selectClientAuthMethod,
  type AuthorizationServerMetadata,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
} from "@modelcontextprotocol/client";
import { findMcpLogin, type McpLogin } from "../../config/mcp-logins.ts";
import type { McpServerSettings } from "../../config/schema.ts";
import { describeError } from "../../lib/errors.ts";
import { createFetch, type Fetch } from "../../lib/http/fetch.ts";
import { changeMcpLogin, withMcpLoginLock } from "../../store/mcp-logins.ts";

const REQUEST_MS = 20_000;
/** A token is refreshed this long before it runs out, or a tenth of its life if that is less. */
const EARLY_MS = 60_000;
/** Any other failure of a refresh may pass, so the login is kept. */
const FINAL_ERRORS = new Set([
  "invalid_grant",
  "invalid_client",
  "unauthorized_client",
  "invalid_token",
  "access_denied",
]);

/** For the issuer of tokens. It gets none of the server's headers. */
function issuerFetch(proxy: string | undefined): Fetch {
  const send = createFetch({ proxy });
  return (url, init) => send(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });
}

function tokenFields(tokens: OAuthTokens): Pick<McpLogin, "accessToken" | "refreshToken" | "refreshAt"> {
  const lifeMs = (tokens.expires_in ?? 0) * 1000;
  const refreshAt = lifeMs > 0 ? Date.now() + lifeMs - Math.min(EARLY_MS, lifeMs / 10) : undefined;
  return { accessToken: tokens.access_token, refreshToken: tokens.refresh_token, refreshAt };
}

/**
 * A `fetch` that adds the server's token, and refreshes it when it has run out or is refused. The login is read for each
 * request, so one that is made or removed by another process counts at once.
 */
export function fetchWithLogin(state: string, name: string, settings: McpServerSettings): Fetch {
  const send = createFetch({ proxy: settings.proxy });
  const saved = (): McpLogin | undefined => findMcpLogin(state, name, settings);

  /** The login to use in place of `stale`. No caller's signal ends it, since the new refresh token would be lost. */
  const renew = (stale: McpLogin): Promise<McpLogin | undefined> =>
    withMcpLoginLock(state, name, async () => {
      const login = saved();
      if (login?.accessToken !== stale.accessToken || login.expired) return login;
      const renewed = await refreshed(login, settings.proxy);
      changeMcpLogin(state, name, () => renewed);
      return renewed;
    });

  return async (target, init = {}) => {
    const sendWith = (login: McpLogin | undefined): Promise<Response> => {
      const headers = new Headers(init.headers);
      if (login && !login.expired) headers.set("authorization", `Bearer ${login.accessToken}`);
      return send(target, { ...init, headers });
    };
    let login = saved();
    const { origin } = new URL(target instanceof Request ? target.url : target);
    if (!login || origin !== new URL(login.url).origin) return send(target, init);
    // If an early refresh fails, the old token may still do.
    if (login.refreshToken && Date.now() >= (login.refreshAt ?? Infinity)) login = await renew(login).catch(saved);
    const response = await sendWith(login);
    if (response.status !== 401 || !login || login.expired) return response;
    await response.body?.cancel();
    return sendWith(await renew(login));
  };
}

/** The login with new tokens, or else marked as expired. Throws if the issuer could not say. */
async function refreshed(login: McpLogin, proxy: string | undefined): Promise<McpLogin> {
  const { issuer, client, refreshToken, resource } = login;
  const expired: McpLogin = { ...login, refreshAt: undefined, expired: "untold" };
  if (!refreshToken) return expired;
  try {
    const tokens = await refreshAuthorization(issuer, {
      metadata: metadataOf(login),
      clientInformation: client,
      refreshToken,
      resource,
      fetchFn: issuerFetch(proxy),
    });
    return { ...login, ...tokenFields(tokens), previousToken: login.accessToken };
  } catch (error) {
    if (error instanceof OAuthError && FINAL_ERRORS.has(error.code)) return expired;
    throw new Error(`its login could not be renewed just now: ${describeError(error)}`, { cause: error });
  }
}

function metadataOf({ metadata }: McpLogin): AuthorizationServerMetadata | undefined {
  return metadata as AuthorizationServerMetadata | undefined;
}

export interface StartedLogin {
  /** The page on which the user agrees. */
  page: URL;
  /** Whether the parameters with which a browser came back belong to this login. The SDK does not check that. */
  isAnswer(parameters: URLSearchParams): boolean;
  /** Exchanges the code in such an answer for tokens. */
  finish(parameters: URLSearchParams): Promise<McpLogin>;
}

/** Finds the server's issuer and registers with it. Nothing is stored, so an earlier login works until this one does. */
export async function startLogin(url: string, settings: McpServerSettings, redirectUrl: string): Promise<StartedLogin> {
  const { clientId, clientSecret, scope } = settings.oauth ?? {};
  const state = randomBytes(24).toString("base64url");
  const flow: Partial<Pick<McpLogin, "client" | "resource">> & {
    discovery?: OAuthDiscoveryState;
    verifier?: string;
    page?: URL;
    tokens?: OAuthTokens;
  } = { client: clientId ? { client_id: clientId, client_secret: clientSecret } : undefined };

  const provider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: {
      client_name: "nanobot",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    sdkLogger: {},
    state: () => state,
    clientInformation: () => flow.client,
    saveClientInformation: (client) => void (flow.client = client),
    discoveryState: () => flow.discovery,
    saveDiscoveryState: (discovery) => void (flow.discovery = discovery),
    saveResourceUrl: (resource) => void (flow.resource = resource),
    codeVerifier: () => flow.verifier ?? "",
    saveCodeVerifier: (verifier) => void (flow.verifier = verifier),
    redirectToAuthorization: (page) => void (flow.page = page),
    tokens: () => undefined,
    saveTokens: (tokens) => void (flow.tokens = tokens),
  };

  const fetchFn = issuerFetch(settings.proxy);
  const challenge = await challengeOf(url, settings, fetchFn);
  const options = { serverUrl: url, fetchFn, ...challenge, ...(scope && { scope }) };
  await auth(provider, options).catch((error: unknown) => {
    if (!flow.discovery || flow.client) throw error;
    const cause = flow.discovery.authorizationServerMetadata
      ? `it did not let nanobot register (${describeError(error)}). Register an app with the service, and give its id as the server's oauth.clientId`
      : "it offers no OAuth login. If it takes a key, put that in the server's headers";
    throw new Error(cause, { cause: error });
  });
  const { page, discovery, client } = flow;
  // The page is handed to a program that would also open a file or an app.
  if (!page || !discovery || !client || !/^https?:$/.test(page.protocol)) {
    throw new Error("it names no web page to log in on");
  }

  return {
    page,
    isAnswer: (parameters) => parameters.get("state") === state,
    async finish(parameters) {
      const [code, refusal] = [parameters.get("code"), parameters.get("error_description") ?? parameters.get("error")];
      if (!code) throw new Error(`the service answered: ${refusal ?? "nothing"}`);
      await auth(provider, { ...options, authorizationCode: code, iss: parameters.get("iss") ?? undefined });
      if (!flow.tokens) throw new Error("the service gave no token");
      const { authorizationServerUrl: issuer, authorizationServerMetadata: metadata } = discovery;
      return { url, ...tokenFields(flow.tokens), client, issuer, metadata, resource: flow.resource };
    },
  };
}

/** A server says where its issuer is described, and which scope it wants, when it refuses a request. */
async function challengeOf(
  url: string,
  { headers }: McpServerSettings,
  send: Fetch,
): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  const response = await send(url, {
    method: "POST",
    headers: { ...headers, "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }),
  });
  await response.body?.cancel();
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(response);
  return { resourceMetadataUrl, scope };
}

/** Asks the issuer to forget the tokens. Returns whether it has confirmed that. */
export async function revoke(login: McpLogin, proxy: string | undefined): Promise<boolean> {
  const { client, accessToken, refreshToken, metadata } = login;
  const endpoint = metadata?.revocation_endpoint;
  if (typeof endpoint !== "string") return false;
  const { client_id: id, client_secret: secret = "" } = client;
  const method = selectClientAuthMethod(client, metadataOf(login)?.token_endpoint_auth_methods_supported ?? []);
  const isBasic = method === "client_secret_basic";
  const headers = new Headers(isBasic ? { authorization: `Basic ${btoa(`${id}:${secret}`)}` } : {});
  const credentials = isBasic ? {} : { client_id: id, ...(secret && { client_secret: secret }) };
  const confirmations = [refreshToken ?? [], accessToken].flat().map(async (token) => {
    const body = new URLSearchParams({ token, ...credentials });
    const response = await issuerFetch(proxy)(endpoint, { method: "POST", headers, body });
    await response.body?.cancel();
    return response.ok;
  });
  // An issuer that cannot revoke an access token lets it run out, so the first answer is the one that counts.
  const [first] = await Promise.allSettled(confirmations);
  return first?.status === "fulfilled" && first.value;
}
