// Error types, and helpers for reading a caught value.

/** A wrong command line or config: the program exits with 2. The message names the cause and the fix. */
export class UsageError extends Error {}

/** The thing that was named, such as a job or a conversation, does not exist. The program exits with 1. */
export class NotFoundError extends Error {}

/** The request is valid, but something is in its way for now, such as a running gateway. The program exits with 1. */
export class ConflictError extends Error {}

/** The work was tried and failed, for example on a damaged file or a full disk. The program exits with 1. */
export class OperationError extends Error {}

/** For an apply that finds its plan out of date. */
export function changedMeanwhile(what: string): ConflictError {
  return new ConflictError(`${what} has changed meanwhile, so nothing was done with it. Try again.`);
}

export function describeError(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return describeError(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The code of a system error, such as ENOENT. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

export function isMissing(error: unknown): boolean {
  const code = errorCode(error);
  return code === "ENOENT" || code === "ENOTDIR";
}

/** Whether reading a file failed because the system was short of something, or a network disk was away. */
export function mayPass(error: unknown): boolean {
  return /^E(MFILE|NFILE|NOMEM|AGAIN|BUSY|IO|STALE|TIMEDOUT|NOTCONN)$/.test(errorCode(error) ?? "");
}
