// /undo: takes back the latest change to a skill, a persona file or a memory file, or restores a version of one.
import { DAY_MS } from "../../lib/durations.ts";
import { ConflictError } from "../../lib/errors.ts";
import { codeSpan } from "../../lib/text/backticks.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { localTime } from "../../lib/text/time.ts";
import { BY_BOT } from "../../versions/snapshot.ts";
import { changedLines } from "../changes/changed-lines.ts";
import type { KeptChange, UndoneItem } from "../operations.ts";
import { unquoted, type CommandCall } from "./call.ts";

const MAX_LISTED = 10;
const NOTHING = "I have changed no skill, persona file or memory file that could be undone.";
const WITH_VERSION = /^(.+?)\s+(v?\d[\w.+-]*)$/is;

export async function run(call: CommandCall): Promise<string> {
  const { assistant, queue, origin, args } = call;
  const { listChanges, undoItem } = await assistant.manage("undo");
  if (/^list$/i.test(args)) return listChanges(assistant, MAX_LISTED).map(describeChange).join("\n") || NOTHING;
  if (call.isRepeat) return "nanobot stopped during /undo. `/undo list` shows the changes that are still in effect.";

  const [, name = args, version] = WITH_VERSION.exec(args) ?? [];
  const undone = args ? [await undoItem(assistant, unquoted(name), version)] : await undoLatest(call);
  const names = undone.filter(({ outcome }) => outcome !== "unchanged").map(({ item }) => item.name);
  if (names.length > 0) {
    // Without this note, the model would believe that its change is still there.
    queue.submit({ kind: "note", origin, text: `The user has undone changes to: ${names.join(", ")}.` });
  }
  return undone.map(describeUndone).join("\n\n");
}

async function undoLatest({ assistant }: CommandCall): Promise<UndoneItem[]> {
  const { listChanges, undoChange } = await assistant.manage("undo");
  const [change] = listChanges(assistant, 1);
  if (!change) throw new Error(NOTHING);
  const offer = `To undo it all the same, send its command:\n${describeChange(change)}`;
  // Whoever sends /undo has something recent in mind, and would not expect last month's skill to go.
  if (Date.now() - change.at > DAY_MS) throw new Error(`My last change is more than a day old. ${offer}`);
  try {
    return undoChange(assistant, change);
  } catch (error) {
    throw error instanceof ConflictError ? new Error(`${error.message} ${offer}`, { cause: error }) : error;
  }
}

function describeChange({ at, origin, items }: KeptChange): string {
  const cause = origin === BY_BOT ? "by me" : codeSpan(clip(oneLine(origin), 60));
  return `- ${localTime(at)}, ${cause}: ${items.map(({ command }) => codeSpan(command)).join(", ")}`;
}

function describeUndone({ item, outcome, label, changes, diff, warnings, redo }: UndoneItem): string {
  const what = `${item.kind === "skill" ? "the skill " : ""}${codeSpan(item.name)}`;
  if (outcome === "unchanged") return [`Nothing changed: ${what} is already as in ${label}.`, ...warnings].join("\n");
  const done =
    outcome === "removed"
      ? `Removed ${what}.`
      : `Restored ${what} to ${label}${item.kind === "skill" ? `: ${changes}.` : `:\n${changedLines(diff)}`}`;
  return [done, ...warnings, `To take this back: ${codeSpan(redo)}`].join("\n");
}
