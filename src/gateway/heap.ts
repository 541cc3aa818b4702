// Keeps the gateway's memory small.
import { setFlagsFromString } from "node:v8";

/**
 * Left alone, V8 sizes its heap by the machine, and lets garbage grow to four times what is alive before it collects.
 * Returns what undoes this: V8 takes compiled code only from a process whose flags were the same.
 */
export function keepHeapSmall(): () => void {
  setFlagsFromString("--heap-growing-percent=25 --semi-space-growth-factor=1");
  return () => setFlagsFromString("--heap-growing-percent=0 --semi-space-growth-factor=2");
}
