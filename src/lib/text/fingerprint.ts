// A short hash, for telling whether some content has changed.
import { createHash } from "node:crypto";

/** A short name for some content, safe to use as a file name. */
export function fingerprint(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex").slice(0, 24);
}
