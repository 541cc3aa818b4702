// Makes untrusted text safe to print, by removing or escaping control characters.
import { stripVTControlCharacters } from "node:util";

/** Removes control characters and overrides of the writing direction, so that a terminal shows the text as it is. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "");
}

/** A command's output without colours, and with only the last state of a redrawn line, such as a progress bar. */
export function asOnScreen(output: string): string {
  const lines = stripVTControlCharacters(output).split("\n");
  return printable(lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n"));
}

/** For what someone is asked to approve: whatever cannot be seen is spelled out, and not dropped. */
export function spelledOut(text: string): string {
  return text.replace(
    /[^\P{Cc}\n\t]|[\p{Cf}\p{Zl}\p{Zp}]|[^\P{Zs} ]/gu,
    (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`,
  );
}

/** JSON that also escapes the control characters that a terminal obeys, and those at which some readers end a line. */
export function printableJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(
    /[\u007f-\u009f\u2028\u2029]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
