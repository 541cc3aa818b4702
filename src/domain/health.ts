// What a running gateway says about its own state.

/** The body of the health endpoint. `status` is "degraded" while a channel or the database has a problem. */
export interface Health {
  status: "ok" | "degraded";
  channels: Record<string, { status: "ok" | "starting" | "down"; lastAliveAt?: string; problem?: string }>;
  /** Present while something is wrong with it. */
  database?: { status: StoreFault; problem: string };
}

/** Why the database cannot be used. A write can be retried after `locked` and `full`. The others need the owner. */
export type StoreFault = "locked" | "full" | "unwritable" | "damaged";
