// The box in which the owner writes: with attachments, a menu of commands, and a button that stops the turn.
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { MAX_WEB_FILE_BYTES, MAX_WEB_FILES } from "../../domain/web-chat.ts";
import { describeError } from "../../lib/errors.ts";
import { formatSize } from "../../lib/text/format.ts";
import type { WebFile } from "../../manage/web-chats.ts";
import { upload } from "../api.ts";
import { useQuery } from "../hooks.ts";
import { Button, Failure, Spinner } from "../ui/basics.tsx";
import { Icon } from "../ui/icons.tsx";

export interface Draft {
  text: string;
  files: WebFile[];
}

interface ComposerProps {
  draft: Draft;
  onChange(draft: Draft): void;
  isBusy: boolean;
  onSend(): void;
  onStop(): void;
}

/** On a touch screen Enter makes a new line, and the keyboard opens only when the owner asks for it. */
const hasKeyboard = (): boolean => !matchMedia("(pointer: coarse)").matches;

/** For a button that goes away when it is pressed, and would leave the keyboard nowhere. */
export function focusComposer(): void {
  if (hasKeyboard()) document.querySelector<HTMLElement>(".composer textarea")?.focus();
}

export function Composer({ draft, onChange, isBusy, onSend, onStop }: ComposerProps): VNode {
  const { text, files } = draft;
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const { uploading, problem, attach } = useUploads(draft, onChange);

  const [chosen, setChosen] = useState(0);
  const [dismissed, setDismissed] = useState<string>();
  const prefix = dismissed === text ? undefined : /^\/([^\s/]{0,100})$/.exec(text)?.[1];
  const { data = [] } = useQuery("chat/commands", prefix === undefined ? undefined : { prefix });
  const commands =
    prefix === undefined ? [] : data.filter(({ name }) => name.toLowerCase().startsWith(prefix.toLowerCase()));
  const command = commands[chosen];

  useLayoutEffect(focusComposer, []);
  useLayoutEffect(() => {
    const { style } = box.current ?? {};
    if (!style) return;
    style.height = "auto";
    style.height = `${box.current?.scrollHeight}px`;
  }, [text]);
  useLayoutEffect(() => document.getElementById(`command-${chosen}`)?.scrollIntoView({ block: "nearest" }), [chosen]);

  function setText(typed: string): void {
    setChosen(0);
    onChange({ text: typed, files });
  }
  const canSend = (text.trim() !== "" || files.length > 0) && uploading.length === 0;

  function onKeyDown(event: KeyboardEvent): void {
    // While an input method composes Chinese or Japanese, the keys are its own. Safari ends the composition before it
    // reports that Enter, and only the code 229 tells.
    if (event.isComposing || event.keyCode === 229) return;
    const { key, shiftKey } = event;
    const step = { ArrowDown: 1, ArrowUp: commands.length - 1 }[key];
    const completes = !shiftKey && (key === "Tab" || (key === "Enter" && command?.name !== prefix));
    if (command && step !== undefined) setChosen((chosen + step) % commands.length);
    else if (command && completes) setText(`/${command.name} `);
    else if (command && key === "Escape") setDismissed(text);
    else if (key === "Enter" && !shiftKey && hasKeyboard()) submit();
    else return;
    event.preventDefault();
  }

  function submit(): void {
    if (canSend) onSend();
    box.current?.focus();
  }

  useLayoutEffect(() => {
    // A file may be dropped anywhere on the page.
    function onDrag(event: DragEvent): void {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      if (event.type === "drop") attach(event.dataTransfer.files);
    }
    const control = new AbortController();
    for (const name of ["dragover", "drop"] as const) addEventListener(name, onDrag, { signal: control.signal });
    return () => control.abort();
  });

  return (
    <div class="composer stack tight">
      <Failure error={problem} />
      <div class="box">
        {command && (
          <ul class="commands" id="commands" role="listbox" aria-label="Commands">
            {commands.map(({ name, description }, index) => (
              <li
                key={name}
                id={`command-${index}`}
                role="option"
                aria-selected={index === chosen}
                onMouseDown={(event) => event.preventDefault()}
                onClick={() => setText(`/${name} `)}
              >
                <span class="mono">/{name}</span> <span class="muted one-line">{description}</span>
              </li>
            ))}
          </ul>
        )}
        {files.length + uploading.length > 0 && (
          <div class="row wrap attached">
            {files.map((file) => (
              <button
                key={file.id}
                type="button"
                class="chip"
                onClick={() => onChange({ text, files: files.filter((each) => each !== file) })}
              >
                <span class="hidden">Remove </span>
                <span class="one-line">{file.name}</span> <Icon name="close" />
              </button>
            ))}
            {uploading.map(({ name }) => (
              <span class="chip">
                <Spinner /> <span class="one-line">{name}</span>
              </span>
            ))}
          </div>
        )}
        <div class="line">
          <Button kind="quiet" icon="attach" label="Attach files" onClick={() => picker.current?.click()} />
          <input
            ref={picker}
            type="file"
            multiple
            hidden
            onChange={({ currentTarget }) => {
              attach(currentTarget.files ?? []);
              currentTarget.value = "";
            }}
          />
          <textarea
            ref={box}
            rows={1}
            dir="auto"
            value={text}
            aria-label="Message"
            placeholder="Message, or / for commands"
            aria-autocomplete="list"
            aria-controls={command && "commands"}
            aria-activedescendant={command && `command-${chosen}`}
            onInput={({ currentTarget }) => setText(currentTarget.value)}
            onKeyDown={onKeyDown}
            onPaste={({ clipboardData }) => {
              // Text that is copied from an office program comes with a picture of itself.
              if (clipboardData && !clipboardData.types.includes("text/plain")) attach(clipboardData.files);
            }}
          />
          {isBusy && <Button icon="stop" label="Stop" onClick={onStop} />}
          <Button kind="primary" icon="send" label="Send" disabled={!canSend} onClick={submit} />
        </div>
      </div>
    </div>
  );
}

interface Uploads {
  uploading: File[];
  problem: string | undefined;
  attach(files: Iterable<File>): void;
}

/** A file is uploaded as soon as it is attached, and then joins the draft. */
function useUploads(draft: Draft, onChange: (draft: Draft) => void): Uploads {
  const [uploading, setUploading] = useState<File[]>([]);
  const [problem, setProblem] = useState<string>();
  const latest = useRef(draft);
  latest.current = draft;

  async function add(file: File): Promise<void> {
    try {
      if (file.size > MAX_WEB_FILE_BYTES) throw new Error(`A file has at most ${formatSize(MAX_WEB_FILE_BYTES)}.`);
      setUploading((all) => [...all, file]);
      const uploaded = await upload(file);
      onChange((latest.current = { ...latest.current, files: [...latest.current.files, uploaded] }));
    } catch (error) {
      setProblem(`${file.name} was not attached. ${describeError(error)}`);
    }
    setUploading((all) => all.filter((each) => each !== file));
  }

  function attach(given: Iterable<File>): void {
    const files = [...given];
    const room = MAX_WEB_FILES - draft.files.length - uploading.length;
    setProblem(
      files.length > room
        ? `A message has at most ${MAX_WEB_FILES} files. Send the others with the next one.`
        : undefined,
    );
    for (const file of files.slice(0, room)) void add(file);
  }
  return { uploading, problem, attach };
}
