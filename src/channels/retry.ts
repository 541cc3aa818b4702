// A few quick attempts at a call to a platform.
import { setTimeout as sleep } from "node:timers/promises";
import { ChannelError } from "../domain/channel.ts";
import { backoffMs } from "../lib/backoff.ts";
import { ExplainedRefusal } from "./faults.ts";

const ATTEMPTS = 5;

/** Repeats a call that changes nothing, for a few seconds, while it fails in a way that may pass. */
export async function retryBriefly<T>(
  call: () => Promise<T>,
  signal: AbortSignal,
  mayPass: (error: ChannelError) => boolean = ({ fault }) => fault !== "rejected",
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof ChannelError) || !mayPass(error) || attempt === ATTEMPTS) throw error;
      await sleep(error.retryAfterMs ?? backoffMs({ firstMs: 500 }, attempt - 1), undefined, { signal });
    }
  }
}

/** For a request that must not be given up lightly: only a refusal that the platform itself explains is believed at once. */
export function retryUnlessExplained<T>(call: () => Promise<T>, signal: AbortSignal): Promise<T> {
  return retryBriefly(call, signal, (error) => !(error instanceof ExplainedRefusal));
}
