/**
 * Gives `work` a signal that aborts with `signal`, at the deadline, and once the work has ended, which hangs up on
 * whatever it left open. Work that fails after the deadline fails with a clause that names the limit.
 */
export async function withDeadline<T>(
  seconds: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  // AbortSignal.any would do, but Node 20 never frees what it makes from a long-lived signal.
  const control = new AbortController();
  const stop = (): void => control.abort(signal.reason);
  const late = new Error(`it did not finish within ${seconds} s`);
  const timer = setTimeout(() => control.abort(late), seconds * 1000);
  signal.addEventListener("abort", stop);
  if (signal.aborted) stop();
  try {
    return await work(control.signal);
  } catch (error) {
    throw control.signal.reason === late ? late : error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
    control.abort();
  }
}
