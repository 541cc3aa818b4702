// A remote MCP server behind the SDK's own OAuth router. It honours only the newest tokens, and a refresh token once.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { InvalidGrantError, InvalidTokenError, ServerError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { changed, until } from "./until.ts";

/** With `app`, that is the only client, and none can register. */
export async function startOAuthMcp({ app: ownApp }: { app?: object } = {}) {
  const app = createMcpExpressApp();
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const url = `${origin}/mcp`;
  const clients = new Map<string, object>(ownApp ? [["own-app", { client_id: "own-app", ...ownApp }]] : []);
  const challenges = new Map<string, string>();
  const state = {
    access: "",
    refresh: "",
    refreshes: 0,
    lifeS: 3600,
    isIssuerDown: false,
    denies: false,
    refusals: 0,
    /** A refresh is answered only once so many requests have been refused for their token. */
    refusalsBeforeRefresh: 0,
  };
  const issued: string[] = [];

  function issue(resource: URL | undefined) {
    if (resource?.href !== url) throw new InvalidGrantError("The token must be asked for this resource");
    Object.assign(state, { access: randomUUID(), refresh: randomUUID() });
    issued.push(state.access, state.refresh);
    return { access_token: state.access, refresh_token: state.refresh, token_type: "Bearer", expires_in: state.lifeS };
  }

  const provider = {
    clientsStore: {
      getClient: (id) => clients.get(id),
      ...(!ownApp && { registerClient: (client) => (clients.set(client.client_id, client), client) }),
    },
    async authorize(_client, { redirectUri, codeChallenge, state: given }, response) {
      const code = randomUUID();
      challenges.set(code, codeChallenge);
      const answer = new URLSearchParams({ ...(state.denies ? { error: "access_denied" } : { code }), state: given });
      response.redirect(`${redirectUri}?${answer.toString()}`);
    },
    challengeForAuthorizationCode: async (_client, code) => challenges.get(code) ?? "",
    async exchangeAuthorizationCode(_client, code, _verifier, _redirect, resource) {
      if (!challenges.delete(code)) throw new InvalidGrantError("Unknown code");
      return issue(resource);
    },
    async exchangeRefreshToken(_client, token, _scopes, resource) {
      if (state.isIssuerDown) throw new ServerError("Down");
      state.refreshes++;
      await until(() => state.refusals >= state.refusalsBeforeRefresh);
      if (token !== state.refresh) throw new InvalidGrantError("Spent refresh token");
      return issue(resource);
    },
    async verifyAccessToken(token) {
      if (token !== state.access) {
        state.refusals++;
        changed();
        throw new InvalidTokenError("Unknown token");
      }
      return { token, clientId: "", scopes: [], expiresAt: Date.now() / 1000 + 60 };
    },
    async revokeToken(_client, { token }) {
      if (token === state.refresh) Object.assign(state, { access: "", refresh: "" });
    },
  } as never;

  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl: new URL(url) }));
  const resourceMetadataUrl = `${origin}/.well-known/oauth-protected-resource/mcp`;
  app.all("/mcp", requireBearerAuth({ verifier: provider, resourceMetadataUrl }), (request, response) => {
    if (request.method !== "POST") return void response.status(405).end();
    const mcp = new McpServer({ name: "tracker", version: "1" });
    mcp.registerTool("whoami", {}, () => ({ content: [{ type: "text", text: `You hold ${request.auth.token}` }] }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    void mcp.connect(transport).then(() => transport.handleRequest(request, response, request.body));
  });

  return {
    url,
    state,
    issued,
    /** The user agrees on the page. Gives the address that their browser is then sent to. */
    agree: async (page: string) => (await fetch(page, { redirect: "manual" })).headers.get("location")!,
    close: () => server.close().closeAllConnections(),
  };
}
