// Ids that the browser chooses itself.

/** `crypto.randomUUID` is missing on a page that is served over plain HTTP from another machine. */
export function randomId(bytes: number): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join(
    "",
  );
}
