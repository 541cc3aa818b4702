// The interactive chat: reads keys, sends messages, and asks for approvals.
import type { Key } from "node:readline";
import type { Paths } from "../../config/paths.ts";
import type { Secrets } from "../../config/secrets.ts";
import { carriesSecret, withoutSecret } from "../../domain/chat-commands.ts";
import { describeError } from "../../lib/errors.ts";
import { addToHistory, loadHistory } from "../../manage/terminal/history.ts";
import type { TerminalView } from "../../manage/terminal/types.ts";
import { isAnswer, askOwner, type ReadAnswer } from "./approval.ts";
import { complete } from "./complete.ts";
import { openDisplay } from "./display.ts";
import { type Editor, openEditor } from "./editor.ts";
import { listenToKeys } from "./keyboard.ts";
import type { OpenSession } from "./output.ts";
import { fold, rowsOf } from "./rows.ts";

const FAREWELL = /^(\/?(exit|quit)|:q)$/i;
const MAX_MATCHES = 40;
const MAX_ECHOED_ROWS = 12;

export interface ChatOptions {
  session: string;
  paths: Paths;
  secrets: Secrets;
  markdown: boolean;
  /** Approves every command. */
  yes?: true;
  /** Ends the chat at once. */
  signal: AbortSignal;
}

/** The interactive chat, until the user leaves it. */
export async function chat(open: OpenSession, options: ChatOptions): Promise<void> {
  const { paths, secrets } = options;
  const draft = openEditor("> ", loadHistory(paths.state));
  /** A question has an editor of its own, so that a half-typed message neither answers it nor gets lost. */
  let asking: { editor: Editor; answer(text: string): void } | undefined;
  let hint = "";
  let leave = (): void => {};
  const left = new Promise<void>((resolve) => (leave = resolve));
  let leaving = false;
  /** How many of the messages that were sent still have work under way. */
  let underWay = 0;

  const editor = (): Editor => asking?.editor ?? draft;
  const display = openDisplay(secrets, options.markdown, () => {
    if (leaving) return { rows: [] };
    const { rows, cursor } = editor().frame(screen.width, Math.ceil(screen.height / 2));
    return { rows: [...rows, ...(hint ? fold([{ text: hint, dim: true }], screen.width).slice(0, 6) : [])], cursor };
  });
  const { screen } = display;
  const report = (error: unknown): void => display.say(secrets.mask(describeError(error)), { alarm: true });

  const readAnswer: ReadAnswer = (text, prompt, signal) =>
    display.pausing(async () => {
      display.paragraph(rowsOf(text));
      const reply = await new Promise<string>((answer) => {
        asking = { editor: openEditor(prompt), answer };
        signal.addEventListener("abort", () => answer(""));
      });
      asking = undefined;
      // Anything else is the rest of a message that the question interrupted.
      if (!isAnswer(reply)) draft.insert(reply);
      screen.print(rowsOf(prompt + ((isAnswer(reply) && reply) || "n")));
      return reply;
    });
  const askAtPrompt = askOwner(secrets, readAnswer);
  const ask: TerminalView["ask"] = async (question, signal) =>
    options.yes && question.coveredByYes ? "once" : askAtPrompt(question, signal);
  const session = await open({ ...display, ask }).catch((error: unknown) => {
    display.close();
    throw error;
  });

  function send(): void {
    if (asking) return asking.answer(asking.editor.take());
    const text = draft.take().trimEnd();
    if (FAREWELL.test(text.trim())) return leave();
    if (!text) return;
    const rows = rowsOf(secrets.mask(withoutSecret(text)), { bold: true }).flatMap((row, index) =>
      fold([{ text: index ? "  " : "> ", bold: true }, ...row], screen.width, 2),
    );
    const more = rows.length - MAX_ECHOED_ROWS;
    display.paragraph(
      more > 1 ? [...rows.slice(0, MAX_ECHOED_ROWS), ...rowsOf(`  … ${more} more lines`, { dim: true })] : rows,
    );
    underWay++;
    session
      .send(text)
      .then(session.idle)
      .catch(report)
      .finally(() => underWay--);
    if (!carriesSecret(text)) addToHistory(paths.state, options.session, secrets.mask(text));
  }

  /** With nothing under way it waits for nothing, or it could clear what is typed just after the Ctrl-C. */
  async function interrupt(): Promise<void> {
    const typed = draft.text;
    if (underWay > 0 && (await session.stop()) > 0) hint = "Stopped. Type to go on, or press Ctrl-D to leave.";
    else if (!typed) hint = "To leave, type exit or press Ctrl-D.";
    else if (draft.text === typed) draft.clear();
    screen.refresh();
  }

  async function completeWord(): Promise<void> {
    const skills = await session.skillNames();
    const { addition, matches } = complete(draft.beforeCursor, skills);
    draft.insert(addition);
    if (matches.length > 1) {
      hint = matches.slice(0, MAX_MATCHES).join("  ") + (matches.length > MAX_MATCHES ? "  …" : "");
    }
    screen.refresh();
  }

  function suspend(): void {
    screen.release();
    releaseKeys();
    // The whole group stops, as it would without raw mode, and goes on from here at `fg`.
    process.kill(0, "SIGTSTP");
    releaseKeys = listen();
  }

  function press(sequence: string | undefined, key: Key): void {
    const chord = `${key.ctrl ? "ctrl-" : key.meta ? "alt-" : ""}${key.name}`;
    hint = "";
    if (leaving) {
      if (chord === "ctrl-c") session.abort().catch(report);
    } else if (chord === "return" || chord === "enter") send();
    else if (chord === "alt-return" || chord === "alt-enter") editor().insert("\n");
    else if (chord === "ctrl-c") interrupt().catch(report);
    else if (chord === "ctrl-d" && !editor().text) (asking?.answer ?? leave)("");
    else if (chord === "ctrl-l") screen.clear();
    else if (chord === "ctrl-z") suspend();
    else if (chord === "tab") completeWord().catch(report);
    else editor().press(sequence, key);
  }

  function listen(): () => void {
    return listenToKeys({
      key(sequence, key) {
        try {
          press(sequence, key);
        } catch (error) {
          report(error);
        }
        screen.refresh();
      },
      paste(text) {
        editor().insert(text);
        screen.refresh();
      },
    });
  }

  let releaseKeys = listen();
  process.stdin.on("end", leave).on("error", leave);
  const abort = (): void => {
    leave();
    session.abort().catch(report);
  };
  options.signal.addEventListener("abort", abort);
  const place = ["nanobot", session.model, options.session, paths.project].filter(Boolean).join(" · ");
  display.say(`${place}\n/help lists commands, Tab completes them, Ctrl-C stops a turn, Ctrl-D leaves.`);
  try {
    await left;
    leaving = true;
    await session.stop();
    if (await session.isSavingMemory()) display.say("Saving to memory. Ctrl-C skips it.");
    await session.idle();
  } finally {
    options.signal.removeEventListener("abort", abort);
    display.close();
    releaseKeys();
    await session.close();
  }
}
