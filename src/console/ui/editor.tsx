// Edits one file. An unsaved text is kept with the text that it began from, which is how a save knows what the bot has
// written meanwhile.
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { EditTarget, SaveResult } from "../../manage/edit-files.ts";
import { call } from "../api.ts";
import { useAction, useDraft, useQuery } from "../hooks.ts";
import { Button, Failure, Loaded, Note } from "./basics.tsx";
import { Diff, diffLines } from "./code.tsx";
import { confirm, toast } from "./dialog.tsx";

/** While nothing is typed, the editor follows the file. */
const FOLLOW_MS = 4000;

interface EditorProps {
  target: EditTarget;
  /** What the file is called. */
  label: string;
  /** What is shown beside the text. It is given the text while that is unsaved. */
  beside?(unsaved: string | undefined): ComponentChildren;
  /** Offered when the file cannot be saved. */
  whenReadOnly?: VNode;
  onSaved?(): void;
}

/** Give it a new `key` with each target. */
export function Editor({ target, label, beside, whenReadOnly, onSaved }: EditorProps): VNode {
  const file = useQuery("editor/read", { target }, { everyMs: FOLLOW_MS });
  const [draft, setDraft] = useDraft<{ base: string; text: string }>(`editor.${JSON.stringify(target)}`);
  const [conflict, setConflict] = useState<SaveResult>();
  const [line, setLine] = useState<number>();
  const saving = useAction();

  function save(base = draft?.base): void {
    if (!draft || base === undefined) return;
    saving.run(async () => {
      const result = await call("editor/save", { target, base, text: draft.text });
      setConflict(result.outcome === "conflict" ? result : undefined);
      if (result.outcome === "conflict") return;
      if (file.data) file.replace({ ...file.data, text: result.text });
      setDraft(undefined);
      toast(result.outcome === "merged" ? "Saved, together with what was written meanwhile." : "Saved.");
      onSaved?.();
    });
  }

  async function discard(): Promise<void> {
    const body = <p>What you have typed in {label} will be gone.</p>;
    if (!(await confirm({ title: "Discard your changes?", body, verb: "Discard", isDangerous: true }))) return;
    setDraft(undefined);
    setConflict(undefined);
    file.reload();
  }

  return (
    <Loaded query={file}>
      {({ text, path, readOnly }) => (
        <div class={`editor ${beside ? "with-side" : ""}`}>
          <div class="stack tight">
            {readOnly && <Note action={whenReadOnly}>You can only read this file. {readOnly}</Note>}
            <Failure error={saving.error} />
            {conflict && (
              <div class="stack tight" role="alert">
                <Note tone="warning" action={<Button onClick={() => save(conflict.text)}>Save mine as it is</Button>}>
                  Not saved: the lines that you changed have also changed in the file. Take what you want to keep from
                  below.
                </Note>
                <Diff caption="Written meanwhile" lines={diffLines(conflict.meanwhile ?? "")} />
              </div>
            )}
            <textarea
              class="code"
              aria-label={label}
              spellcheck={false}
              autocapitalize="off"
              readOnly={readOnly !== undefined || saving.isBusy}
              value={draft?.text ?? text}
              onInput={({ currentTarget: { value } }) => {
                const base = draft?.base ?? text;
                setDraft(value === base ? undefined : { base, text: value });
              }}
              onKeyUp={({ currentTarget }) => setLine(lineAtCursor(currentTarget))}
              onClick={({ currentTarget }) => setLine(lineAtCursor(currentTarget))}
              onKeyDown={(event) => {
                if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
                event.preventDefault();
                save();
              }}
            />
            <div class="row">
              <small class="one-line grow" title={path}>
                {[line && `Line ${line}`, draft ? "Not saved yet" : path].filter(Boolean).join(" · ")}
              </small>
              {draft && <Button onClick={() => void discard()}>Discard</Button>}
              {!readOnly && (
                <Button kind="primary" isBusy={saving.isBusy} disabled={!draft} onClick={save}>
                  Save
                </Button>
              )}
            </div>
          </div>
          {beside?.(draft?.text)}
        </div>
      )}
    </Loaded>
  );
}

function lineAtCursor({ value, selectionStart }: HTMLTextAreaElement): number {
  return value.slice(0, selectionStart).split("\n").length;
}
