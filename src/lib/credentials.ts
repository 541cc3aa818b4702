// Random keys that prove who is calling, and the hashes that are stored in their place.
import { createHash, randomBytes } from "node:crypto";

export function newKey(): string {
  return randomBytes(32).toString("base64url");
}

/** A key from `newKey` cannot be guessed, so its hash needs no salt and need not be slow. */
export function hashOfKey(key: string): string {
  return createHash("sha256").update(key).digest("hex");
}
