const waiting = new Set<() => void>();

/** Called by every fake and child process after each event, so that one condition may span several of them. */
export function changed(): void {
  for (const check of waiting) check();
}

/** Resolves with the condition's first truthy value. The deadline only names a wait that would never end. */
export function until<T>(condition: () => T, deadlineMs = 60_000): Promise<NonNullable<Exclude<T, false>>> {
  const timedOut = new Error(`Still waiting after ${deadlineMs} ms for: ${String(condition)}`);
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => settle(() => reject(timedOut)), deadlineMs).unref();
    function settle(outcome: () => void) {
      waiting.delete(check);
      clearTimeout(timer);
      outcome();
    }
    function check() {
      try {
        const value = condition();
        if (value) settle(() => resolve(value as NonNullable<Exclude<T, false>>));
      } catch (error) {
        settle(() => reject(error));
      }
    }
    waiting.add(check);
    check();
  });
}

export function matches(text: string, pattern: string | RegExp): boolean {
  return typeof pattern === "string" ? text.includes(pattern) : text.search(pattern) >= 0;
}
