import { describeError } from "../errors.ts";

const SECONDS = 30;

/** Runs a request within a time limit, and hangs up on whatever it leaves open. A failure is told after `failure`. */
export async function withDeadline<T>(
  failure: string,
  signal: AbortSignal,
  request: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), SECONDS * 1000);
  try {
    return await request(AbortSignal.any([signal, deadline.signal]));
  } catch (error) {
    signal.throwIfAborted();
    const cause = deadline.signal.aborted ? `it did not finish within ${SECONDS} s` : describeError(error);
    throw new Error(`${failure}: ${cause}.`);
  } finally {
    clearTimeout(timer);
    deadline.abort();
  }
}
