// Turns a request to end the process (Ctrl-C, `kill`, or a closed terminal) into an AbortSignal.

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** The exit code of a command that was interrupted, as shells report Ctrl-C. */
export const INTERRUPTED_EXIT_CODE = 130;

export interface StopSignal {
  /** Aborts at the first request to end the process. The caller then cleans up and sets the exit code. */
  signal: AbortSignal;
  /** Aborts `signal` from inside the program, such as for a Ctrl-C that a prompt has read as a key. */
  abort: () => void;
  /** Removes the handlers, so that a request ends the process at once again. */
  release: () => void;
}

/**
 * Handles SIGINT, SIGTERM and SIGHUP from now until `release`. A second request ends the process without waiting for
 * the caller's cleanup. Pass `onRepeat: "ignore"` where that cleanup must not be cut short.
 */
export function listenForStop({ onRepeat = "exit" }: { onRepeat?: "exit" | "ignore" } = {}): StopSignal {
  const controller = new AbortController();
  const stop = (): void => {
    if (controller.signal.aborted && onRepeat === "exit") process.exit(INTERRUPTED_EXIT_CODE);
    controller.abort();
  };
  for (const name of STOP_SIGNALS) process.on(name, stop);
  return {
    signal: controller.signal,
    abort: () => controller.abort(),
    release() {
      for (const name of STOP_SIGNALS) process.off(name, stop);
    },
  };
}
