// Runs asynchronous work with a time limit.

/**
 * Gives `work` a signal that aborts when `signal` does, at the deadline, and after the work has ended, to close any
 * connection that it left open. If the work fails after the deadline, the error is "it did not finish within N s".
 */
export async function withDeadline<T>(
  seconds: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  // AbortSignal.any would do, but Node 20 never frees what it makes from a long-lived signal.
  const control = new AbortController();
  const stop = (): void => control.abort(signal.reason);
  const timeout = new Error(`it did not finish within ${seconds} s`);
  const timer = setTimeout(() => control.abort(timeout), seconds * 1000);
  signal.addEventListener("abort", stop);
  if (signal.aborted) stop();
  try {
    return await work(control.signal);
  } catch (error) {
    throw control.signal.reason === timeout ? timeout : error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
    control.abort();
  }
}
