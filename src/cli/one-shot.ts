// `nanobot agent -m`: one message, and no chat.
import { isatty } from "node:tty";
import type { Assistant, Frontend } from "../assistant/assistant.ts";
import { openQueue } from "../assistant/queue/queue.ts";
import type { Origin, Work } from "../domain/work.ts";
import { clip, oneLine } from "../lib/text/clip.ts";
import { printable } from "../lib/text/printable.ts";
import { print, printJson, warn } from "./io.ts";
import { canDraw, terminalFrontend, type View, wordsOf } from "./terminal/view.ts";

interface Options {
  markdown: boolean;
  json?: true;
  yes?: true;
}

/** Prints the answer on stdout and everything else on stderr. */
export async function askOnce(
  assistant: Assistant,
  work: Work,
  options: Options,
  interrupted: AbortSignal,
): Promise<void> {
  const { origin } = work;
  // The probe runs beside the first request. A fault in it is told when a command needs the sandbox.
  if (work.kind === "message" && assistant.config.tools.exec.enable) assistant.shell.confinement().catch(() => {});
  const view = await viewFor(assistant, origin, options, interrupted);
  let prompt: Promise<Frontend["ask"]> | undefined;
  const post: Frontend["post"] = (to, reply, closes) => {
    if (reply.kind === "failure") process.exitCode ??= 1;
    if (reply.kind !== "answer") warn(wordsOf(reply));
    if (reply.kind === "answer" || options.json) view.post(to, reply, closes);
  };
  const ask: Frontend["ask"] = async (from, command, signal) => {
    if (options.yes) return "once";
    if (isatty(0) && isatty(2)) {
      prompt ??= promptFor(assistant, view);
      return (await prompt)(from, command, signal);
    }
    const shown = clip(oneLine(assistant.secrets.mask(command)), 200);
    post(from, { kind: "notice", text: `Not run: ${shown}\nIt needs approval. Pass --yes to approve every command.` });
    return "no";
  };
  const queue = openQueue(assistant, terminalFrontend({ ...view, post }, ask));
  const stop = (): void => {
    queue.stop(origin);
    void queue.close(0);
  };
  try {
    queue.submit(work);
    if (interrupted.aborted) stop();
    interrupted.addEventListener("abort", stop);
    await queue.idle();
  } finally {
    interrupted.removeEventListener("abort", stop);
    view.close();
  }
}

/** Text that is piped on loads nothing that draws. */
async function viewFor(assistant: Assistant, origin: Origin, options: Options, stopped: AbortSignal): Promise<View> {
  if (options.json) {
    return (await import("./terminal/json.ts")).jsonView(assistant, origin, printJson, stopped);
  }
  if (canDraw(process.stdout)) {
    return (await import("./terminal/display.ts")).openDisplay(assistant.secrets, options.markdown);
  }
  return {
    // Dropping a control character could join the two halves of a secret.
    post: (_origin, { text }) => (text ? print(assistant.secrets.mask(printable(text))) : undefined),
    watch: () => ({ show() {}, end() {} }),
    close() {},
  };
}

async function promptFor({ secrets }: Assistant, { pausing = (work) => work() }: View): Promise<Frontend["ask"]> {
  const { askOwner, questionOnStderr } = await import("./terminal/approval.ts");
  return askOwner(secrets, (question, signal) => pausing(() => questionOnStderr(question, signal)));
}
