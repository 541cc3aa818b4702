// The result of one status check, and the helpers with which checks are written.
import { describeError } from "../../lib/errors.ts";

export interface Problem {
  /** An error means that nanobot will not work. A warning does not. */
  level: "error" | "warning";
  /** Names the cause and the fix. */
  message: string;
}

/** One line of `status`, and what is wrong there. */
export interface StatusFinding {
  name: string;
  summary: string;
  problems: Problem[];
}

/** A check adds to `problems` and returns its summary. What it throws is an error, and the other checks go on. */
export async function examine(
  name: string,
  check: (problems: Problem[]) => string | Promise<string>,
): Promise<StatusFinding> {
  const problems: Problem[] = [];
  try {
    return { name, summary: await check(problems), problems };
  } catch (cause) {
    return { name, summary: "not working", problems: [...problems, error(cause)] };
  }
}

export function warning(message: string): Problem {
  return { level: "warning", message };
}

export function error(cause: unknown): Problem {
  return { level: "error", message: describeError(cause) };
}
