// Turns what a running tool shows of its work, a command's output or a change to a file, into events of the turn.
import type { TurnEvent } from "../../agent/loop.ts";
import type { Secrets } from "../../config/secrets.ts";
import { clip } from "../../lib/text/clip.ts";
import { asOnScreen, printable } from "../../lib/text/printable.ts";
import type { ToolContext } from "../../tools/define.ts";

/** However fast a command prints, its output is shown this often, and about this much of its end. */
const OUTPUT_EVERY_MS = 100;
const OUTPUT_CHARS = 4000;
const MAX_DIFF_LINES = 200;
const MAX_LINE_CHARS = 500;
/** The time that a diff takes grows with the square of this. */
const MAX_CHANGED_LINES = 1000;

export interface CallEvents {
  /** Takes the loop's events, which say what call is running, and passes them on. */
  show(event: TurnEvent): void;
  forTools: Required<Pick<ToolContext, "showOutput" | "showChange">>;
}

/** A tool that is not `readOnly` runs alone, so what it shows belongs to the latest call. */
export function callEvents(secrets: Secrets, show: (event: TurnEvent) => void): CallEvents {
  let callId: string | undefined;
  let output = "";
  let timer: NodeJS.Timeout | undefined;

  function sendOutput({ isComplete }: { isComplete: boolean }): void {
    clearTimeout(timer);
    timer = undefined;
    if (callId === undefined || !output) return;
    // It is masked again afterwards, since taking out a colour code can join the two halves of a secret.
    const text = asOnScreen(secrets.mask(output));
    const ready = isComplete ? text : text.slice(0, secrets.maskableLength(text));
    show({ type: "output", callId, text: secrets.mask(ready).toWellFormed() });
  }

  return {
    show(event) {
      if (event.type === "call" || event.type === "message") {
        sendOutput({ isComplete: true });
        [callId, output] = [event.type === "call" ? event.call.id : undefined, ""];
      }
      show(event);
    },
    forTools: {
      showOutput(chunk) {
        if (callId === undefined) return;
        output += chunk;
        if (output.length > 2 * OUTPUT_CHARS) {
          const end = output.slice(-2 * OUTPUT_CHARS);
          // The cut never falls inside a secret, whose second half could not be masked.
          output = end.slice(secrets.maskableLength(end.slice(0, OUTPUT_CHARS)));
        }
        timer ??= setTimeout(() => sendOutput({ isComplete: false }), OUTPUT_EVERY_MS);
      },
      async showChange(path, before, after) {
        const lines = await diffLines(secrets.mask(before), secrets.mask(after));
        if (callId === undefined || lines.length === 0) return;
        const shown = lines.slice(0, MAX_DIFF_LINES).map((line) => clip(secrets.mask(printable(line)), MAX_LINE_CHARS));
        show({ type: "diff", callId, path: secrets.mask(path), lines: shown, omitted: lines.length - shown.length });
      },
    },
  };
}

/** The hunks of a unified diff. A file that has mostly changed is shown as replaced. */
async function diffLines(before: string, after: string): Promise<string[]> {
  const { structuredPatch } = await import("diff");
  const patch = structuredPatch("", "", before, after, "", "", { context: 2, maxEditLength: MAX_CHANGED_LINES });
  const marked = (mark: string, text: string): string[] =>
    text
      ? text
          .replace(/\n$/, "")
          .split("\n")
          .map((line) => mark + line)
      : [];
  if (!patch) return [`@@ over ${MAX_CHANGED_LINES} lines differ @@`, ...marked("-", before), ...marked("+", after)];
  return patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) =>
    [`@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`].concat(lines.filter((line) => !line.startsWith("\\"))),
  );
}
