// Finds out whether a sandbox has too many processes or too much memory.
import type { ExecSettings } from "../../config/schema.ts";
import { megabytesOf, type ProcessInfo } from "./table.ts";

export interface PassedLimit {
  /** Follows "because". */
  reason: string;
  /** How much of what is limited these processes have. */
  measure(processes: ProcessInfo[]): number;
}

export function passedLimit(processes: ProcessInfo[], settings: ExecSettings): PassedLimit | undefined {
  const { maxProcesses, maxMemoryMb } = settings;
  const over = (limit: string): string => `the sandbox went over its limit of ${limit}`;
  if (processes.length > maxProcesses) {
    return { reason: over(`${maxProcesses} processes (tools.exec.maxProcesses)`), measure: ({ length }) => length };
  }
  // The quick figure counts shared memory several times. Only if that is too high is the exact one worked out.
  const quickMegabytes = processes.reduce((sum, { bytes }) => sum + bytes, 0) / 2 ** 20;
  if (quickMegabytes <= maxMemoryMb || megabytesOf(processes) <= maxMemoryMb) return undefined;
  return { reason: over(`${maxMemoryMb} MB of memory (tools.exec.maxMemoryMb)`), measure: megabytesOf };
}
