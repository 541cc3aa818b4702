// The connection to one MCP server.
import {
  type Client,
  InsufficientScopeError,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type CallToolResult,
  type Tool,
} from "@modelcontextprotocol/client";
import { version } from "../../../package.json";
import { commandFor, type Config } from "../../config/config.ts";
import { describeExpiry, findMcpLogin, takesLogin } from "../../config/mcp-logins.ts";
import type { McpServerSettings } from "../../config/schema.ts";
import { findSecrets } from "../../config/secrets.ts";
import { matches, toolName } from "../../domain/mcp-names.ts";
import { describeError } from "../../lib/errors.ts";
import type { Logger } from "../../lib/log.ts";
import { clip, withoutFullStop } from "../../lib/text/clip.ts";
import { launchOf } from "./launch.ts";
import { fetchWithLogin } from "./oauth.ts";
import { TolerantClient } from "./repair.ts";
import { TetheredTransport } from "./stdio.ts";

/** One configured server. It connects on first use, and again after a failure. */
export interface Server {
  name: string;
  /** Those in `enabledTools`. */
  tools(signal: AbortSignal): Promise<Tool[]>;
  call(tool: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult>;
  close(): Promise<void>;
}

interface Connection {
  client: Client;
  transport: TetheredTransport | StreamableHTTPClientTransport;
  ready: Promise<void>;
  tools?: Tool[];
}

/** A short `toolTimeout` is meant for calls: a program needs time to start. */
const MIN_START_MS = 10_000;
const PING_MS = 1000;

export function openServer(name: string, settings: McpServerSettings, config: Config, log: Logger): Server {
  const key = `tools.mcpServers.${name}`;
  const secrets = findSecrets(config);
  const timeout = settings.toolTimeout * 1000;
  const startTimeout = Math.max(timeout, MIN_START_MS);
  let current: Connection | undefined;
  let dropped: Promise<unknown> = Promise.resolve();
  let closed = false;

  function connect(): Connection {
    if (closed) throw new Error("nanobot is shutting down");
    const { url, command, headers } = settings;
    const remote = url !== undefined && !command;
    const transport = remote
      ? new StreamableHTTPClientTransport(new URL(url), {
          fetch: fetchWithLogin(config.paths.state, name, settings),
          requestInit: { headers },
        })
      : new TetheredTransport(launchOf(name, settings, config), (text) => secrets.mask(text));
    // Asking for the newest protocol before the handshake makes some programs exit.
    const versionNegotiation = { mode: remote ? "auto" : "legacy" } as const;
    const client = new TolerantClient({ name: "nanobot", version }, { versionNegotiation, logger: {} });
    client.onerror = (error) => log.debug({ server: name, error: describeError(error) }, "MCP transport error");
    client.onclose = () => drop(connection);
    client.setNotificationHandler("notifications/tools/list_changed", () => void (connection.tools = undefined));
    const connection: Connection = { client, transport, ready: client.connect(transport, { timeout: startTimeout }) };
    connection.ready.then(
      () => log.info({ server: name }, "MCP server connected"),
      () => drop(connection),
    );
    return connection;
  }

  function drop(connection: Connection): void {
    if (current !== connection) return;
    current = undefined;
    dropped = Promise.allSettled([dropped, connection.transport.close()]);
  }

  async function use<T>(signal: AbortSignal, request: (on: Connection) => Promise<T>, mayRetry = true): Promise<T> {
    signal.throwIfAborted();
    let connection: Connection | undefined;
    let started = false;
    try {
      connection = current ??= connect();
      await unlessAborted(connection.ready, signal);
      started = true;
      return await request(connection);
    } catch (error) {
      signal.throwIfAborted();
      // A server that turns down a request, or is only slow with it, keeps its state, such as an open browser.
      const healthy = started && (isRefusal(error) || (isTimeout(error) && (await answersPing(connection))));
      if (connection && !healthy) drop(connection);
      // A server that has forgotten our session did not run the request, so it is safe to send it again.
      const forgotten = started && error instanceof SdkHttpError && [400, 404].includes(error.status);
      if (forgotten && mayRetry) return use(signal, request, false);
      const cause = withoutFullStop(clip(secrets.mask(causeOf(error, connection)), 2000));
      log.warn({ server: name, cause }, "MCP server failed");
      throw new Error(`The MCP server ${name} ${started ? "failed" : "could not be started or reached"}: ${cause}.`);
    }
  }

  function causeOf(error: unknown, connection: Connection | undefined): string {
    if (isTimeout(error)) return `it did not answer in time (${key}.toolTimeout is ${settings.toolTimeout} s)`;
    const ending = connection?.transport instanceof TetheredTransport ? connection.transport.ending : undefined;
    const status = error instanceof InsufficientScopeError ? 403 : error instanceof SdkHttpError && error.status;
    if (status !== 401 && status !== 403) return ending ?? describeError(error);
    return `it answered ${status}. ${howToGetIn(error instanceof InsufficientScopeError ? error.requiredScope : undefined)}`;
  }

  function howToGetIn(missingScope: string | undefined): string {
    if (!takesLogin(settings)) return `Check ${key}.headers`;
    const login = findMcpLogin(config.paths.state, name, settings);
    if (login?.expired) return describeExpiry(config, name);
    const command = `\`${commandFor(config, `mcp login ${name}`)}\``;
    if (!login) return `The owner can log in with ${command}, or put a key in ${key}.headers`;
    const scope = missingScope ? ` add ${missingScope} to ${key}.oauth.scope, and` : "";
    return `The login does not allow this. The owner can${scope} log in again with ${command}`;
  }

  const isEnabled = (tool: Tool): boolean =>
    settings.enabledTools.some((pattern) =>
      [tool.name, toolName(name, tool.name), `mcp__${name}__${tool.name}`].some((form) => matches(pattern, form)),
    );

  return {
    name,
    tools: (signal) =>
      use(signal, async (connection) => {
        connection.tools ??= (await connection.client.listTools(undefined, { timeout: startTimeout, signal })).tools;
        // A name that is listed twice is still one tool.
        return [...new Map(connection.tools.filter(isEnabled).map((tool) => [tool.name, tool])).values()];
      }),
    call: (tool, input, signal) =>
      use(signal, ({ client }) => client.callTool({ name: tool, arguments: input }, { timeout, signal })),
    async close() {
      closed = true;
      const transport = current?.transport;
      if (transport instanceof StreamableHTTPClientTransport) {
        // A courtesy that frees the session on the server, and is not worth a long wait.
        await unlessAborted(transport.terminateSession(), AbortSignal.timeout(PING_MS)).catch(() => {});
      }
      if (current) drop(current);
      await dropped;
    },
  };
}

/** Whether the server did answer, with an error or with something that cannot be read. */
function isRefusal(error: unknown): boolean {
  const unreadable = [SdkErrorCode.InvalidResult, SdkErrorCode.UnsupportedResultType];
  return error instanceof ProtocolError || (error instanceof SdkError && unreadable.includes(error.code));
}

function isTimeout(error: unknown): boolean {
  return error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
}

async function answersPing(connection: Connection | undefined): Promise<boolean> {
  return Boolean(await connection?.client.ping({ timeout: PING_MS }).catch(() => false));
}

/** Stops waiting, and leaves the work to go on for whoever else waits for it. */
function unlessAborted(work: Promise<void>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort, { once: true });
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
