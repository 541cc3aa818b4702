// Translates the stack traces of the minified bundle back to the source.
import { readFileSync } from "node:fs";
import { SourceMap, type SourceMapPayload } from "node:module";
import { programFile } from "./program-files.ts";

/** A line of a stack trace that points into the minified bundle. */
const FRAME = /^( +at ).*\/(main-\w+\.js):(\d+):(\d+)\)?$/gm;

/** An error's stack, with places in the source. The source map is large, so it is read only here. */
export function readableStack(error: unknown): string {
  const stack = (error instanceof Error && error.stack) || String(error);
  let map: SourceMap | undefined;
  try {
    return stack.replace(FRAME, (frame, at: string, bundle: string, line: string, column: string) => {
      map ??= new SourceMap(JSON.parse(readFileSync(programFile(`${bundle}.map`), "utf8")) as SourceMapPayload);
      const place = map.findEntry(Number(line) - 1, Number(column) - 1);
      if (!("originalSource" in place)) return frame;
      return `${at}${place.originalSource.replace(/^(\.\.\/)+/, "")}:${place.originalLine + 1}:${place.originalColumn + 1}`;
    });
  } catch {
    // A minified stack is better than none.
    return stack;
  }
}
