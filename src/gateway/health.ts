// How healthy the gateway is, and the HTTP endpoint that tells a supervisor.
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { Health } from "../domain/health.ts";
import { describeError } from "../lib/errors.ts";
import type { Logger } from "../lib/log.ts";
import type { StoreError } from "../store/store-error.ts";
import type { WriteProblem } from "../store/supervised.ts";
import type { ChannelHealth } from "./connection.ts";

/** Longer than a long poll or the gap between two heartbeats, with room to spare. */
const STALE_MS = 120_000;
/** A shorter lock is no reason for a supervisor to restart the gateway. */
const HEALTHY_LOCK_MS = 60_000;

export function healthOf(channels: Map<string, ChannelHealth>, mask: (text: string) => string): Health {
  const entries = [...channels].map(([name, health]): [string, Health["channels"][string]] => {
    const { alive, problem = health.sendProblem?.() } = health;
    const status = problem ? "down" : !alive ? "starting" : performance.now() - alive.at > STALE_MS ? "down" : "ok";
    return [name, { status, lastAliveAt: alive?.date.toISOString(), problem: problem && mask(problem) }];
  });
  return {
    status: entries.every(([, { status }]) => status === "ok") ? "ok" : "degraded",
    channels: Object.fromEntries(entries),
  };
}

export function healthWithTrouble(health: Health, trouble: WriteProblem | undefined): Health {
  if (!trouble) return health;
  const { error, since } = trouble;
  const isBrief = error.fault === "locked" && performance.now() - since < HEALTHY_LOCK_MS;
  return {
    ...health,
    status: isBrief ? health.status : "degraded",
    database: { status: error.fault, problem: error.message },
  };
}

export function healthWhenDamaged(damage: StoreError | undefined): Health {
  return { status: "degraded", channels: {}, database: damage && { status: "damaged", problem: damage.message } };
}

export interface HealthEndpoint {
  /** Moves the endpoint there, and returns its URL. The bot runs without it when the port is taken. */
  serveAt(host: string, port: number): Promise<string | undefined>;
}

export function openHealthEndpoint(report: () => Health, log: Logger): HealthEndpoint {
  let place: string | undefined;
  let serving: Promise<Server | void> = Promise.resolve();
  const warn = (error: unknown): void =>
    log.warn({}, `/health is not served: ${describeError(error)}. Choose another port with gateway.port or --port.`);
  return {
    async serveAt(host, port) {
      if (place !== `${host}:${port}`) {
        place = `${host}:${port}`;
        serving = serving.then((previous) => {
          previous?.close();
          return listen(host, port, report).catch(warn);
        });
      }
      const address = (await serving)?.address();
      return typeof address === "object" && address ? `http://${host}:${address.port}/health` : undefined;
    },
  };
}

/** `GET /health`: 200 while the database works and every channel is receiving and sending, else 503. */
async function listen(host: string, port: number, report: () => Health): Promise<Server> {
  const server = createServer((request, response) => {
    if (request.url?.split("?")[0] !== "/health") return void response.writeHead(404).end();
    const health = report();
    response
      .writeHead(health.status === "ok" ? 200 : 503, { "content-type": "application/json" })
      .end(JSON.stringify(health));
  });
  await once(server.listen(port, host), "listening");
  return server;
}
