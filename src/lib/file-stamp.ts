// Notices that a file has changed, without reading it.
import { statSync } from "node:fs";

/** A text that differs after each write, by whichever process. Empty if the file is missing or cannot be examined. */
export function fileStamp(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? `${stats.ino}:${stats.size}:${stats.ctimeMs}` : "";
  } catch {
    return "";
  }
}
