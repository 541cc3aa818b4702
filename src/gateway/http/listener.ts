// The gateway's port. Only this file and origins.ts are loaded at the start. They turn away a request from the wrong
// origin and answer /health, so a supervisor's probes never load the rest of the server.
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "../../config/config.ts";
import type { Health } from "../../domain/health.ts";
import { describeError } from "../../lib/errors.ts";
import { httpOrigin } from "../../lib/http/hosts.ts";
import type { Logger } from "../../lib/log.ts";
import { claimPort } from "../../sandbox/network/own-ports.ts";
import type { App } from "./app.ts";
import { originRefusal } from "./origins.ts";
import type { Services } from "./route.ts";

const STOP_MS = 1000;

export interface HttpOptions {
  settings(): Config["gateway"];
  health(): Health;
  /** Throws while the database is damaged. */
  services(): Services;
  log: Logger;
}

export interface HttpListener {
  /** Moves the server there, and returns its origin. The bot runs without it when the port is taken. */
  serveAt(host: string, port: number): Promise<string | undefined>;
  /** Hangs up on everyone, and ends the routes' background work. */
  close(): Promise<void>;
}

export function openHttp(options: HttpOptions): HttpListener {
  const { log } = options;
  let place: string | undefined;
  let serving: Promise<Server | void> = Promise.resolve();
  let app: Promise<App> | undefined;

  function handle(request: IncomingMessage, response: ServerResponse): void {
    const refusal = originRefusal(request, options.settings());
    if (refusal) return answer(response, 403, { error: { message: refusal } });
    if (request.url?.split("?")[0] === "/health") {
      const health = options.health();
      return answer(response, health.status === "ok" ? 200 : 503, health);
    }
    app ??= import("./app.ts").then(({ createApp }) => createApp(options));
    app
      .then((loaded) => loaded.handle(request, response))
      .catch((error: unknown) => {
        log.error({}, describeError(error));
        response.destroy();
      });
  }

  async function listen(host: string, port: number): Promise<Server | void> {
    const server = createServer(handle);
    try {
      await once(server.listen(port, host), "listening");
      claimPort(server);
      return server;
    } catch (error) {
      const fix = "Choose another port with gateway.port or --port.";
      log.warn({}, `The console and /health are not served: ${describeError(error)}. ${fix}`);
    }
  }

  return {
    async serveAt(host, port) {
      if (place !== `${host}:${port}`) {
        place = `${host}:${port}`;
        serving = serving.then((previous) => {
          previous?.close().closeAllConnections();
          return listen(host, port);
        });
      }
      const address = (await serving)?.address();
      return typeof address === "object" && address ? httpOrigin(address.address, address.port) : undefined;
    },
    async close() {
      (await serving)?.close().closeAllConnections();
      await Promise.race([app?.then((loaded) => loaded.stop()), sleep(STOP_MS, undefined, { ref: false })]);
    },
  };
}

function answer(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
