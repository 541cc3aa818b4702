// What the fake chat platforms share: the log of API calls, and faults to inject into them.
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "./server.ts";
import { changed } from "./until.ts";

export interface Call<Params> {
  method: string;
  params: Params;
  /** Arrival, by `performance.now()`. */
  at: number;
  /** Set once the call has been answered. */
  status?: number;
}

export interface Fault<Params> {
  /** Answer with this error. `retryAfter`, in seconds, implies 429. */
  status?: number;
  message?: string;
  retryAfter?: number;
  /** Give no answer until the fault is lifted. */
  hang?: boolean;
  delayMs?: number;
  /** Drop the connection. */
  disconnect?: boolean;
  /** The call takes effect first, and only its answer suffers. */
  applied?: boolean;
  /** How many calls it strikes. Default 1; Infinity lasts until it is lifted. */
  times?: number;
  when?: (params: Params) => boolean;
}

export class TooManyRequests extends Refusal {
  retryAfter: number;

  constructor(retryAfter: number) {
    super(`Too Many Requests: retry after ${retryAfter}`, 429);
    this.retryAfter = retryAfter;
  }
}

export function createPlatform<Params>(retain: boolean) {
  const calls: Call<Params>[] = [];
  const rejections: string[] = [];
  const faults = new Set<Fault<Params> & { method: string; times: number; lifted: Promise<void> }>();

  /** Returns the function that lifts the fault. The method "*" stands for all. */
  function inject(method: string, fault: Fault<Params>): () => void {
    let release!: () => void;
    const entry = { times: 1, ...fault, method, lifted: new Promise<void>((resolve) => (release = resolve)) };
    faults.add(entry);
    return () => {
      faults.delete(entry);
      release();
    };
  }

  /** Logs a call and does its work, unless a fault is in the way. */
  async function perform(method: string, params: Params, response: ServerResponse, work: () => unknown) {
    const call: Call<Params> = { method, params, at: performance.now() };
    if (retain) calls.push(call);
    response.prependListener("close", () => (call.status = response.writableEnded ? response.statusCode : undefined));
    const fault = [...faults].find((f) => [method, "*"].includes(f.method) && (f.when?.(params) ?? true));
    if (fault && --fault.times <= 0) faults.delete(fault);
    const attempt = async () => {
      try {
        const result = work();
        changed();
        return await result;
      } catch (error) {
        if (error instanceof Refusal) rejections.push(`${method}: ${error.message}`);
        throw error;
      }
    };
    if (!fault) return attempt();

    const result = fault.applied ? await attempt() : undefined;
    changed();
    if (fault.delayMs) await sleep(fault.delayMs);
    if (fault.hang) await fault.lifted;
    if (fault.retryAfter !== undefined) throw new TooManyRequests(fault.retryAfter);
    if (fault.status) throw new Refusal(fault.message ?? "Injected failure", fault.status);
    if (fault.disconnect) response.destroy();
    return fault.applied || response.destroyed ? result : attempt();
  }

  const callsTo = (method: string) => calls.filter((call) => call.method === method);
  return { calls, callsTo, rejections, inject, perform };
}
