// Tidies the owner's memory files: a model names the lines to drop or merge, and the result is kept as one version.
import { randomUUID } from "node:crypto";
import { text, textOf } from "../../domain/messages.ts";
import type { Model } from "../../domain/model.ts";
import type { Origin } from "../../domain/work.ts";
import { describeError } from "../../lib/errors.ts";
import { codeSpan } from "../../lib/text/backticks.ts";
import { withoutFullStop } from "../../lib/text/clip.ts";
import { fill, formatSize } from "../../lib/text/format.ts";
import { localDate } from "../../lib/text/time.ts";
import { resolvePath } from "../../sandbox/files.ts";
import { policyFor } from "../../sandbox/policy.ts";
import { latestVersion, setOrigin, type TrackedItem } from "../../store/versions.ts";
import { changeFile } from "../../tools/write-file.ts";
import { textOfFile } from "../../versions/changes.ts";
import { diffTrees } from "../../versions/diff.ts";
import { EDITED, snapshot, TIDIED } from "../../versions/snapshot.ts";
import { diskPathOf } from "../../versions/tracked-items.ts";
import { undoInChat } from "../../versions/undo-command.ts";
import type { Assistant } from "../assistant.ts";
import { changedLines } from "../changes/changed-lines.ts";
import { backgroundModelOf } from "../turn/context.ts";
import { recordAttempt, fileSizeOf, trackedMemoryFiles } from "./due.ts";
import { applyEdits, inParts, numberFacts, parseEdits, shownIn, type LineEdit, type NumberedFile } from "./edits.ts";
import instructions from "./tidy.md";

/** The share of the context window that one request reads, and the most in any window. */
const PART_SHARE = 0.4;
const MAX_PART_TOKENS = 30_000;
/** Limits the cost for a huge file. The latest parts are tidied. */
const MAX_PARTS = 8;
/** Nobody has asked for these changes, so the owner is shown more of them than usual. */
const MAX_SHOWN_LINES = 60;

/** Tidies the file that is due, by its name, or on request both. Returns what to tell the owner, if anything. */
export async function tidyMemory(
  assistant: Assistant,
  origin: Origin,
  name: string | undefined,
  signal: AbortSignal,
): Promise<string> {
  const { config, db, log, models } = assistant;
  const choice = backgroundModelOf(config, db, origin.conversation);
  await models.refresh(choice, signal);
  const account = { conversation: origin.conversation, job: "memory", byGuest: false };
  const model = models.open({ name: choice, account: () => account, fewerRetries: true });

  // Every request comes before the first write, so that a failure or a stop leaves nothing changed and untold.
  const plans: TidyPlan[] = [];
  for (const item of trackedMemoryFiles(config).filter((each) => (name ?? each.name) === each.name)) {
    plans.push(await planTidying(assistant, item, model, signal));
  }
  const batch = randomUUID();
  const news: string[] = [];
  for (const plan of plans.filter(({ edits }) => edits.length > 0)) {
    try {
      news.push(await applyTidying(assistant, origin, plan, batch));
    } catch (error) {
      const refusal = `I left ${codeSpan(plan.item.name)} untidied: ${withoutFullStop(describeError(error))}.`;
      // The owner hears of it only if they asked.
      if (name) log.warn({}, refusal);
      else news.push(refusal);
    }
  }
  return news.filter(Boolean).join("\n\n");
}

interface TidyPlan {
  item: TrackedItem;
  file: NumberedFile;
  edits: LineEdit[];
}

/** It reads the file from its latest version, so only what can be restored is ever tidied. */
async function planTidying(
  { db, secrets }: Assistant,
  item: TrackedItem,
  model: Model,
  signal: AbortSignal,
): Promise<TidyPlan> {
  snapshot(db, [item], EDITED);
  const file = numberFacts(textOfFile(db, latestVersion(db, item.path)), secrets.mask);
  if (file.facts.size < 2) return { item, file, edits: [] };

  const system = fill(instructions, { today: localDate(Date.now()) });
  const edits: LineEdit[] = [];
  for (const part of inParts(file.lines, Math.min(model.contextWindow * PART_SHARE, MAX_PART_TOKENS)).slice(
    -MAX_PARTS,
  )) {
    const messages = [{ role: "user" as const, content: [text(part)] }];
    const reply = await model.complete({ system, messages, tools: [], signal }, () => {});
    const lines = textOf(reply).split("\n");
    // Of a reply that was cut off, the last edit may be only half there.
    if (reply.stop === "done" || reply.stop === "cut") {
      edits.push(...parseEdits((reply.stop === "cut" ? lines.slice(0, -1) : lines).join("\n"), shownIn(part, file)));
    }
  }
  return { item, file, edits };
}

async function applyTidying(
  { config, db, secrets }: Assistant,
  origin: Origin,
  { item, file, edits }: TidyPlan,
  batch: string,
): Promise<string> {
  const policy = policyFor(config, "private");
  const path = resolvePath(policy, diskPathOf(item), "write");
  let news = "";
  await changeFile(db, { policy, work: { kind: "memory", origin, text: "" } }, path, {
    newText: (current) => applyEdits(current, edits, file),
    record() {},
    around(write) {
      snapshot(db, [item], EDITED);
      const before = latestVersion(db, item.path);
      if (!before || fileSizeOf(before) === 0) throw new Error("no version of it could be kept");
      write();
      snapshot(db, [item], TIDIED);
      const after = latestVersion(db, item.path);
      if (!after || after.id === before.id) return;
      setOrigin(db, after.id, TIDIED, batch);
      recordAttempt(db, after);
      news = [
        `I tidied ${codeSpan(item.name)}, from ${formatSize(fileSizeOf(before))} to ${formatSize(fileSizeOf(after))}:`,
        changedLines(secrets.mask(diffTrees(db, before.tree, after.tree, item.name)), MAX_SHOWN_LINES),
        `Undo: ${codeSpan(undoInChat(config, db, item, before.number))}`,
      ].join("\n");
    },
  });
  return news;
}
