// A gateway of the built bin with its HTTP side, for a whole test file to share.
import { request } from "node:http";
import { merge, type WorldOptions } from "../../e2e/world.ts";
import { startAnthropic } from "../../fakes/anthropic.ts";
import { createHome } from "../../fakes/home.ts";

export interface Sent {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Buffer;
}

/** Unlike `fetch`, it lets a test choose the Host header. */
export function send(origin: string, path: string, { method = "GET", headers, body }: Sent = {}) {
  return new Promise<{ status: number; headers: Record<string, unknown>; text: string }>((resolve, reject) => {
    const outgoing = request(origin, { path, method, headers, agent: false }, async (response) => {
      const text = Buffer.concat(await response.toArray()).toString();
      resolve({ status: response.statusCode!, headers: response.headers, text });
    });
    outgoing.on("error", reject).end(body);
  });
}

/** `prepare` fills the home before the gateway starts. Call `close` in `afterAll`. */
export async function startServer(
  options: WorldOptions & { prepare?(home: ReturnType<typeof createHome>): unknown } = {},
) {
  const model = await startAnthropic(options.model);
  const config = merge(
    { providers: { anthropic: { retryDelayS: 0.001 } }, gateway: { port: 0 } },
    options.config ?? {},
  );
  const home = createHome({ env: { ...model.env, ...options.env }, config });
  await options.prepare?.(home);
  async function start(...args: string[]) {
    const running = home.start(["gateway", ...args]);
    await running.prints("gateway started");
    return running;
  }
  let gateway = await start();
  const origin = /(http:[^"\s]+)\/health/.exec(gateway.stderr)![1];
  /** The code of a new login link. */
  const code = async () => (await home.run(["console"])).stdout.trim().split("#login=")[1];

  return {
    model,
    home,
    origin,
    code,
    gateway: () => gateway,
    send: (path: string, sent?: Sent) => send(origin, path, sent),
    /** The header of a new login. */
    async login(userAgent = "") {
      const headers = { "x-nanobot-login": await code(), "user-agent": userAgent };
      return {
        "x-nanobot-login": JSON.parse((await send(origin, "/login", { method: "POST", headers })).text).key as string,
      };
    },
    /** Ends the gateway with this signal, and starts another on the same port. */
    async restart(signal: NodeJS.Signals) {
      await gateway.kill(signal);
      gateway = await start("--port", new URL(origin).port);
    },
    async close() {
      await home.remove();
      await model.close();
    },
  };
}

export type Server = Awaited<ReturnType<typeof startServer>>;
