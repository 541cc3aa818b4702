/** Text that a terminal shows and cannot obey: without control characters or overrides of the writing direction. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "");
}
