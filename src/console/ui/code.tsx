// Text in which every character counts: code, a command's output, a diff, and a tool call that holds them.
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { Button, Spinner } from "./basics.tsx";
import { toast } from "./dialog.tsx";
import { Icon } from "./icons.tsx";

export function Code({ text, caption }: { text: string; caption?: string }): VNode {
  const copy = (): void => void navigator.clipboard.writeText(text).then(() => toast("Copied."));
  return (
    <div class="code-block">
      {caption && <div class="caption one-line">{caption}</div>}
      <pre tabIndex={0}>{text}</pre>
      {isSecureContext && <Button kind="quiet" icon="copy" label="Copy" onClick={copy} />}
    </div>
  );
}

const FIRST_LINES = 400;
const CLASS_OF: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** A unified diff. */
export function Diff({ lines, caption, omitted = 0 }: { lines: string[]; caption?: string; omitted?: number }): VNode {
  const [showsAll, setShowsAll] = useState(false);
  const isFileName = (at: number): boolean =>
    [at, at - 1].some((first) => lines[first]?.startsWith("--- ") && lines[first + 1]?.startsWith("+++ "));
  return (
    <div class="code-block diff">
      {caption && <div class="caption one-line">{caption}</div>}
      <pre tabIndex={0}>
        {(showsAll ? lines : lines.slice(0, FIRST_LINES)).map((line, at) => (
          <span class={isFileName(at) ? "name" : CLASS_OF[line.charAt(0)]}>
            {isFileName(at) || line.startsWith("@") ? line : [<b>{line.charAt(0) || " "}</b>, line.slice(1)]}
          </span>
        ))}
        {omitted > 0 && <span class="hunk">… and {omitted} more lines</span>}
      </pre>
      {!showsAll && lines.length > FIRST_LINES && (
        <Button onClick={() => setShowsAll(true)}>Show all {lines.length} lines</Button>
      )}
    </div>
  );
}

export function diffLines(diff: string): string[] {
  return diff.replace(/\n$/, "").split("\n");
}

/** A line that opens to show more. What is inside is drawn only while it is open. */
export function Disclosure({ summary, children }: { summary: ComponentChildren; children: ComponentChildren }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="disclosure" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        {summary}
        <Icon name="chevron" />
      </summary>
      {isOpen && <div class="stack tight">{children}</div>}
    </details>
  );
}

export type Outcome = "running" | "done" | "failed" | "unknown";

const OUTCOMES = { running: "Running", done: "Done", failed: "Failed", unknown: "No result" };

export function OutcomeMark({ outcome }: { outcome: Outcome }): VNode {
  return (
    <span class={`mark ${outcome}`} role="img" aria-label={OUTCOMES[outcome]}>
      {outcome === "running" ? (
        <Spinner />
      ) : (
        <Icon name={outcome === "done" ? "check" : outcome === "failed" ? "close" : "info"} />
      )}
    </span>
  );
}

interface ToolCallProps {
  summary: string;
  input: string;
  result: string | undefined;
  outcome: Outcome;
  aside?: string;
}

export function ToolCall({ summary, input, result, outcome, aside }: ToolCallProps): VNode {
  return (
    <Disclosure
      summary={
        <>
          <OutcomeMark outcome={outcome} />
          <span class="mono one-line grow">{summary}</span>
          {aside && <small>{aside}</small>}
        </>
      }
    >
      <Code caption="Input" text={input} />
      {result !== undefined && <Code caption="Result" text={result || "(empty)"} />}
    </Disclosure>
  );
}
