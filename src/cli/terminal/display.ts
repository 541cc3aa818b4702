// Draws turns and replies at a terminal as they happen.
import type { TurnEvent } from "../../agent/loop.ts";
import { advance, IDLE } from "../../assistant/turn/progress.ts";
import type { Secrets } from "../../config/secrets.ts";
import { callsOf, textOf, type Message } from "../../domain/messages.ts";
import { formatOf } from "../../domain/work.ts";
import { oneLine } from "../../lib/text/clip.ts";
import { printable } from "../../lib/text/printable.ts";
import { type Block, splitBlocks } from "./blocks.ts";
import { clipped, finishedRows, outputRows, type ShownCall } from "./calls.ts";
import type { Output } from "./output.ts";
import { render } from "./render.ts";
import { type Cell, fold, type Row, rowsOf } from "./rows.ts";
import { type Frame, openScreen, type Screen } from "./screen.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const SPIN_MS = 120;

/** Turns and replies, drawn at a terminal as they happen. */
export interface Display extends Required<Output> {
  screen: Screen;
  /** Prints a paragraph of nanobot's own. */
  say(text: string, style?: Omit<Cell, "text">): void;
  /** Prints rows as they are, after an empty one. */
  paragraph(rows: Row[]): void;
}

/** `input` is what stands below the running turn: the line being typed. */
export function openDisplay(secrets: Secrets, markdown: boolean, input?: () => Frame): Display {
  const screen = openScreen(frame);
  let blocks = splitBlocks(markdown);
  /** The turn that is running or ran last, with its text since its last tool call. */
  let turn = { entry: 0, said: "", line: "", call: "", since: 0 };
  const calls = new Map<string, ShownCall>();
  let spinner: NodeJS.Timeout | undefined;
  let paused = false;
  let last: "nothing" | "call" | "paragraph" = "nothing";

  const gap = (continues: boolean): Row[] => (continues || last === "nothing" ? [] : [[]]);
  const lineFor = (event: TurnEvent): string => oneLine(advance(IDLE, event, secrets).line);
  const rowsFor = (text: string): Row[] => (markdown ? render(text, screen.width) : rowsOf(text.replace(/\n$/, "")));

  function paragraph(rows: Row[], continues = false): void {
    screen.print([...gap(continues), ...rows]);
    last = "paragraph";
  }

  function say(text: string, style: Omit<Cell, "text"> = { dim: true }): void {
    paragraph(rowsOf(text, style).flatMap((row) => fold(row, screen.width)));
  }

  function printBlock({ text, continues }: Block): void {
    if (text.trim()) paragraph(rowsFor(secrets.mask(text)), continues);
  }

  function endText(): void {
    printBlock(blocks.open());
    blocks = splitBlocks(markdown);
  }

  /** A call leaves its rows behind when it is over. */
  function endCall(id: string, reason?: string): void {
    const call = calls.get(id);
    calls.delete(id);
    if (!call) return;
    paragraph(finishedRows(call, reason, screen.width), last === "call");
    last = "call";
  }

  function takeMessage(message: Message): void {
    endText();
    // They are noted now, since a call that is refused has a result and never runs.
    for (const call of callsOf(message)) {
      calls.set(call.id, { line: lineFor({ type: "call", call }), output: "", diffs: [] });
    }
    if (message.role === "tool") endCall(message.callId, message.failed ? textOf(message) : undefined);
  }

  function frame(): Frame {
    const typing = input?.() ?? { rows: [] };
    const rows: Row[] = [];
    if (spinner && !paused) {
      const { text, continues } = blocks.preview();
      const shown = secrets.mask(text);
      if (shown.trim()) rows.push(...gap(continues), ...rowsFor(shown).flatMap((row) => fold(row, screen.width)));
      const elapsed = performance.now() - turn.since;
      const seconds = elapsed >= 2000 ? `${Math.floor(elapsed / 1000)}s ` : "";
      const doing = turn.line || (text ? "Writing" : "Thinking");
      rows.push(
        ...gap(last === "call" && rows.length === 0),
        clipped(`${SPINNER[Math.floor(elapsed / SPIN_MS) % SPINNER.length]} ${seconds}${doing}`, screen.width),
        ...outputRows(calls.get(turn.call)?.output ?? "", screen.width),
      );
    }
    if (typing.rows.length > 0) rows.push([]);
    const cursor = typing.cursor && { ...typing.cursor, row: rows.length + typing.cursor.row };
    return { rows: [...rows, ...typing.rows], cursor };
  }

  function show(event: TurnEvent): void {
    if (event.type === "thinking") return;
    if (event.type === "output" || event.type === "diff") {
      const call = calls.get(event.callId);
      if (event.type === "diff") call?.diffs.push(event);
      else if (call) call.output = event.text;
      return screen.refresh();
    }
    Object.assign(turn, { line: "", call: "" });
    if (event.type === "text") {
      // Before masking, or a control character could hide a secret from it.
      const delta = printable(event.delta);
      turn.said += delta;
      blocks.add(delta).forEach(printBlock);
    } else if (event.type === "message") takeMessage(event.message);
    else {
      if (event.type === "retry" && turn.said.length > blocks.open().text.length) say("That reply broke off.");
      blocks = splitBlocks(markdown);
      Object.assign(turn, {
        said: "",
        line: lineFor(event),
        call: event.type === "call" ? event.call.id : "",
        since: performance.now(),
      });
    }
    screen.refresh();
  }

  return {
    screen,
    say,
    paragraph,
    close: screen.close,
    startTurn(entry) {
      turn = { entry, said: "", line: "", call: "", since: performance.now() };
      spinner = setInterval(() => paused || screen.refresh(), SPIN_MS);
      screen.refresh();
    },
    show,
    endTurn() {
      clearInterval(spinner);
      spinner = undefined;
      endCall(turn.call);
      calls.clear();
      endText();
      screen.refresh();
    },
    post(reply, closes) {
      const text = secrets.mask(printable(reply.text)).trim();
      if (reply.kind === "failure" || reply.kind === "notice") {
        return say(text, reply.kind === "failure" ? { alarm: true } : undefined);
      }
      if (!text && closes === turn.entry) return say("(stopped)");
      const format = formatOf(reply);
      if (markdown && text && format !== "markdown") return paragraph(render(text, screen.width, format));
      const streamed = closes === turn.entry ? secrets.mask(turn.said).trim() : "";
      // Only what follows the streamed text is new. What precedes it was shown beside earlier tool calls.
      const at = streamed ? text.lastIndexOf(streamed) : -1;
      printBlock({ text: at === -1 ? text : text.slice(at + streamed.length), continues: false });
    },
    async pausing(work) {
      paused = true;
      screen.release();
      try {
        return await work();
      } finally {
        paused = false;
        screen.refresh();
      }
    },
  };
}
