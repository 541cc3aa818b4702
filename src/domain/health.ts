// What a running gateway says about its own state.

export interface Health {
  status: "ok" | "degraded";
  channels: Record<string, { status: "ok" | "starting" | "down"; lastAliveAt?: string; problem?: string }>;
  /** Present while something is wrong with it. */
  database?: { status: StoreFault; problem: string };
}

/** `locked` and `full` pass, and the same write then succeeds. The others need the owner. */
export type StoreFault = "locked" | "full" | "unwritable" | "damaged";
