// How healthy the gateway is. `GET /health` tells a supervisor: 200 while all is "ok", and otherwise 503.
import type { Health } from "../domain/health.ts";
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
