// Lists the MCP servers, and logs in to and out of the remote ones.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { commandFor, type Config } from "../config/config.ts";
import { findMcpLogin, readMcpLogins, takesLogin } from "../config/mcp-logins.ts";
import type { McpServerSettings } from "../config/schema.ts";
import { findSecrets } from "../config/secrets.ts";
import { MINUTE_MS } from "../lib/durations.ts";
import { ConflictError, describeError, NotFoundError, OperationError, UsageError } from "../lib/errors.ts";
import { clip, oneLine, withoutFullStop } from "../lib/text/clip.ts";
import { didYouMean } from "../lib/text/suggest.ts";
import { changeMcpLogin, withMcpLoginLock } from "../store/mcp-logins.ts";

const LOGIN_MINUTES = 10;
const CALLBACK_PATH = "/callback";

export interface ListedServer {
  name: string;
  /** The program, or the origin of the address. The rest of either may hold a key. */
  target: string;
  kind: "stdio" | "http";
  enabled: boolean;
  /** Absent for a program. `header` is an Authorization header in the config. */
  login?: "header" | "none" | "logged in" | "expired";
  description?: string;
}

/** Starts no server, and asks none. */
export function listServers({ tools, paths }: Config): ListedServer[] {
  return Object.entries(tools.mcpServers).map(([name, settings]) => {
    const { command, url, enabledTools, description } = settings;
    const common = { name, enabled: enabledTools.length > 0, description };
    if (command || !url) return { ...common, kind: "stdio", target: command ?? "" };
    const saved = findMcpLogin(paths.state, name, settings);
    const login = saved ? (saved.expired ? "expired" : "logged in") : takesLogin(settings) ? "none" : "header";
    return { ...common, kind: "http", target: new URL(url).origin, login };
  });
}

export interface PendingLogin {
  /** Where the user agrees. */
  page: string;
  /** For a browser on another machine: takes the address that it was sent to at the end. Throws if it is another. */
  paste(address: string): void;
  /** Resolves once the tokens are stored. */
  done: Promise<void>;
}

/** Starts a login, which ends when the browser comes back to this machine, or its last address is pasted. */
export async function beginLogin(config: Config, name: string, signal: AbortSignal): Promise<PendingLogin> {
  const settings = serverNamed(config, name);
  const url = loginUrlOf(name, settings);
  const failure = (error: unknown): Error => {
    const cause = withoutFullStop(clip(oneLine(findSecrets(config).mask(describeError(error))), 500));
    return new OperationError(`No login to ${name} was made: ${cause}.`);
  };
  let answer: (parameters: URLSearchParams) => void;
  const answered = new Promise<URLSearchParams>((resolve) => (answer = resolve));

  const server = createServer();
  const close = (): void => server.close().closeAllConnections();
  await once(server.listen(settings.oauth?.port ?? 0, "127.0.0.1"), "listening").catch((error: unknown) => {
    throw new ConflictError(`${describeError(error)}. Free that port, or change tools.mcpServers.${name}.oauth.port.`);
  });

  const { startLogin } = await import("../tools/mcp/oauth.ts");
  const redirectUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}${CALLBACK_PATH}`;
  const login = await startLogin(url, settings, redirectUrl).catch((error: unknown) => {
    close();
    throw failure(error);
  });

  // Any page or program can call this port, so what does not carry the login's `state` changes nothing.
  server.on("request", (request, response) => {
    const parameters = parametersIn(request.url ?? "");
    const isAnswer = login.isAnswer(parameters);
    response.writeHead(isAnswer ? 200 : 400, { "content-type": "text/plain; charset=utf-8", connection: "close" });
    response.end(
      isAnswer
        ? "You can close this page, and go back to the terminal."
        : "This is not the login that nanobot is waiting for.",
      () => {
        if (isAnswer) answer(parameters);
      },
    );
  });

  async function finish(): Promise<void> {
    const givenUp = new Promise<never>((_, reject) => {
      setTimeout(
        () => reject(new Error(`no answer came within ${LOGIN_MINUTES} minutes`)),
        LOGIN_MINUTES * MINUTE_MS,
      ).unref();
      const stop = (): void => reject(new Error("it was interrupted"));
      if (signal.aborted) stop();
      signal.addEventListener("abort", stop);
    });
    const made = await login.finish(await Promise.race([answered, givenUp]).finally(close));
    await withMcpLoginLock(config.paths.state, name, () => changeMcpLogin(config.paths.state, name, () => made));
  }
  return {
    page: login.page.href,
    paste(address) {
      const parameters = parametersIn(address.trim().replace(/^["'<]|["'>]$/g, ""));
      if (login.isAnswer(parameters) && (parameters.has("code") || parameters.has("error"))) return answer(parameters);
      const fault = parameters.has("code") ? "Its state is not this login's" : "It has no code";
      throw new OperationError(
        `That is not the address. ${fault}. Copy all of the one that begins with ${redirectUrl}`,
      );
    },
    done: finish().catch((error: unknown) => Promise.reject(failure(error))),
  };
}

function parametersIn(address: string): URLSearchParams {
  return new URLSearchParams(/\?([^#]*)/.exec(address)?.[1]);
}

function loginUrlOf(name: string, settings: McpServerSettings): string {
  const [key, url] = [`tools.mcpServers.${name}`, settings.url];
  if (settings.command || !url) {
    throw new UsageError(`${name} is a program, and has no login. Put its keys in ${key}.env.`);
  }
  if (!takesLogin(settings)) {
    throw new UsageError(`${key}.headers has an Authorization header. Remove it to log in instead.`);
  }
  const { protocol, hostname } = new URL(url);
  if (protocol === "https:" || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)) return url;
  throw new UsageError(`A token must not travel unencrypted. Give ${key}.url an https:// address.`);
}

/** Removes a login, also that of a server which has left the config. `revoked` is whether the service has ended it too. */
export async function logout(config: Config, name: string): Promise<{ wasLoggedIn: boolean; revoked: boolean }> {
  const { state } = config.paths;
  if (!readMcpLogins(state).has(name)) serverNamed(config, name);
  const login = await withMcpLoginLock(state, name, () => {
    const saved = readMcpLogins(state).get(name);
    if (saved) changeMcpLogin(state, name, () => undefined);
    return saved;
  });
  if (!login) return { wasLoggedIn: false, revoked: false };
  const { revoke } = await import("../tools/mcp/oauth.ts");
  return { wasLoggedIn: true, revoked: await revoke(login, config.tools.mcpServers[name]?.proxy) };
}

function serverNamed(config: Config, name: string): McpServerSettings {
  const servers = config.tools.mcpServers;
  const settings = Object.hasOwn(servers, name) ? servers[name] : undefined;
  if (settings) return settings;
  const add = commandFor(config, `config set tools.mcpServers.${name}.url https://…`);
  throw new NotFoundError(
    `There is no MCP server ${name}.${didYouMean(name, Object.keys(servers)) || ` Add it with: ${add}`}`,
  );
}
