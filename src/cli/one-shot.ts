// `nanobot agent -m`: one message, and no chat.
import { isatty } from "node:tty";
import type { Secrets } from "../config/secrets.ts";
import { describeError } from "../lib/errors.ts";
import { clip, oneLine } from "../lib/text/clip.ts";
import { printable } from "../lib/text/printable.ts";
import type { TerminalView } from "../manage/terminal/types.ts";
import { print, printJson, warn } from "./io.ts";
import { canDraw, type OpenSession, type Output } from "./terminal/output.ts";

interface Options {
  markdown: boolean;
  json?: true;
  yes?: true;
  session: string;
  secrets: Secrets;
  signal: AbortSignal;
}

/** Prints the answer on stdout and everything else on stderr. */
export async function askOnce(open: OpenSession, message: string, options: Options): Promise<void> {
  const { secrets, signal } = options;
  const record = options.json && (await import("./terminal/json.ts")).jsonRecord();
  const output = record ?? (await textOutput(options));
  const post: TerminalView["post"] = (reply, closes) => {
    if (reply.kind === "failure") process.exitCode ??= 1;
    if (reply.kind !== "answer") warn(reply.text);
    if (reply.kind === "answer" || record) output.post(reply, closes);
  };
  let prompt: Promise<TerminalView["ask"]> | undefined;
  const ask: TerminalView["ask"] = async (question, withdrawn) => {
    if (options.yes && question.coveredByYes) return "once";
    if (isatty(0) && isatty(2)) return (await (prompt ??= promptFor(secrets, output)))(question, withdrawn);
    if (question.coveredByYes) {
      const shown = clip(oneLine(question.detail ?? ""), 200);
      post({ kind: "notice", text: `Not run: ${shown}\nIt needs approval. Pass --yes to approve every command.` });
    }
    return "absent";
  };

  const session = await open({ ...output, post, ask });
  // A fault in stopping also fails `idle`, which reports it.
  const abort = (): void => void session.abort().catch(() => {});
  try {
    await session.send(message, { needsModel: true });
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    await session.idle().catch((error: unknown) => post({ kind: "failure", text: describeError(error) }));
    if (record) printJson(record.finish(options.session, await session.usage().catch(() => undefined), signal.aborted));
  } finally {
    signal.removeEventListener("abort", abort);
    output.close();
    await session.close();
  }
}

/** Text that is piped on loads nothing that draws. */
async function textOutput({ secrets, markdown }: Options): Promise<Output> {
  if (canDraw(process.stdout)) return (await import("./terminal/display.ts")).openDisplay(secrets, markdown);
  return {
    // Dropping a control character could join the two halves of a secret.
    post: ({ text }) => (text ? print(secrets.mask(printable(text))) : undefined),
    startTurn() {},
    show() {},
    endTurn() {},
    close() {},
  };
}

async function promptFor(secrets: Secrets, { pausing = (work) => work() }: Output): Promise<TerminalView["ask"]> {
  const { askOwner, readOnStderr } = await import("./terminal/approval.ts");
  return askOwner(secrets, (...asked) => pausing(() => readOnStderr(...asked)));
}
