// What is shown above a screen: dialogs, questions that wait for a yes, and short confirmations.
import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Action } from "../hooks.ts";
import { sharedValue } from "../shared-value.ts";
import { Button, Failure } from "./basics.tsx";

/** The browser keeps the keyboard's focus inside it, closes it on Escape, and gives the focus back. */
export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>("input, textarea, select")?.focus();
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onCancel={onClose}>
      <div class="stack">
        <div class="row">
          <h2 id={id} class="grow">
            {title}
          </h2>
          <Button kind="quiet" icon="close" label="Close" onClick={onClose} />
        </div>
        {children}
      </div>
    </dialog>
  );
}

/** The end of a form in a dialog. `action` is what submitting it runs. */
export function FormButtons({ verb, action, onCancel }: { verb: string; action: Action; onCancel(): void }): VNode {
  return (
    <>
      <Failure error={action.error} />
      <div class="row end">
        <Button onClick={onCancel}>Cancel</Button>
        <Button kind="primary" isBusy={action.isBusy}>
          {verb}
        </Button>
      </div>
    </>
  );
}

interface Confirmation {
  title: string;
  body: ComponentChildren;
  /** The text of the button that says yes. */
  verb: string;
  isDangerous?: boolean;
}

const asking = sharedValue<(Confirmation & { answer(isYes: boolean): void }) | undefined>(undefined);

export function confirm(confirmation: Confirmation): Promise<boolean> {
  return new Promise((resolve) => {
    function answer(isYes: boolean): void {
      asking.set(undefined);
      resolve(isYes);
    }
    asking.set({ ...confirmation, answer });
  });
}

const TOAST_MS = 5000;
const toasted = sharedValue("");
let toastTimer: ReturnType<typeof setTimeout> | undefined;

/** Says that something has worked. A failure is shown where it happened, and stays. */
export function toast(text: string): void {
  toasted.set(text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toasted.set(""), TOAST_MS);
}

export function Overlays(): VNode {
  const question = asking.use();
  return (
    <>
      {question && (
        <Dialog title={question.title} onClose={() => question.answer(false)}>
          {question.body}
          <div class="row end">
            <Button onClick={() => question.answer(false)}>Cancel</Button>
            <Button kind={question.isDangerous ? "danger" : "primary"} onClick={() => question.answer(true)}>
              {question.verb}
            </Button>
          </div>
        </Dialog>
      )}
      <div class="toast" role="status">
        {toasted.use()}
      </div>
    </>
  );
}
