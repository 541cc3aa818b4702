// The failures that all platforms have, each as a `ChannelError`. `platform` is its name in a sentence.
import { ChannelError, failedToConnect } from "../domain/channel.ts";
import { describeError } from "../lib/errors.ts";

/**
 * A refusal with one of the platform's own error codes, such as for an unknown chat. A refusal without such a code may
 * come from a proxy, and may be temporary.
 */
export class ExplainedRefusal extends ChannelError {
  readonly code: string | number;

  constructor(code: string | number, message: string) {
    super("rejected", message);
    this.code = code;
  }
}

/** For a `catch`: gives undefined for an `ExplainedRefusal`, and throws any other error. */
export function ignoreRefusal(error: unknown): undefined {
  if (!(error instanceof ExplainedRefusal)) throw error;
}

export function askedToPause(platform: string, ms: number): ChannelError {
  const message = `${platform} asks for a pause of ${Math.round(ms / 1000)} s.`;
  return new ChannelError("limited", message, { retryAfterMs: Math.ceil(ms) });
}

export function serverFault(platform: string, detail: string): ChannelError {
  return new ChannelError("transient", `${platform} has a fault of its own (${detail}).`, { mayHaveArrived: true });
}

export function unreachable(platform: string, error: unknown): ChannelError {
  const message = `${platform} could not be reached (${describeError(error)}).`;
  return new ChannelError("transient", message, { mayHaveArrived: !failedToConnect(error) });
}

/** An HTTP error that comes without any explanation from the platform. */
export function httpFailure(platform: string, status: number): ChannelError {
  if (status >= 500) return serverFault(platform, `HTTP ${status}`);
  const fault = status === 408 || status === 429 ? "transient" : "rejected";
  return new ChannelError(fault, `${platform} refused the request (HTTP ${status}).`);
}

export function connectionLost(platform: string, cause?: unknown): ChannelError {
  return new ChannelError(
    "transient",
    `The connection to ${platform} was lost${cause ? ` (${describeError(cause)})` : ""}.`,
  );
}

/** For a step before the one that posts a message: if it fails, it is certain that nothing was posted. */
export function beforePosting<T>(step: Promise<T>): Promise<T> {
  return step.catch((error: unknown) => {
    throw error instanceof ChannelError && error.mayHaveArrived ? new ChannelError(error.fault, error.message) : error;
  });
}
