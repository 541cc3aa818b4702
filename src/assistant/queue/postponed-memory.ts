// A memory save that fails for a cause outside itself is postponed, not dropped. It waits in the inbox with no owner,
// until an answer in its conversation shows that a model can be reached and paid for again.
import type { TurnFailure } from "../../agent/failure.ts";
import { laneOf, type Origin, type Work } from "../../domain/work.ts";
import { overBudget } from "../../models/budget.ts";
import { addEntry, firstEntry, NOBODY, removeEntry } from "../../store/inbox.ts";
import type { Assistant, WorkSink } from "../assistant.ts";

/** Keeps a failed save for later, unless the same failure would follow whenever it ran. */
export function postponeMemorySave({ config, db }: Assistant, work: Work, failure: TurnFailure): void {
  if (failure.cause || overBudget(config, db, !work.origin.byOwner)) addEntry(db, work, NOBODY);
}

/** Queues the conversation's oldest postponed save. Only one, so that a model which is still down is asked once. */
export function resumeMemorySave({ db }: Assistant, sink: WorkSink, origin: Origin): void {
  const entry = firstEntry(db, laneOf({ kind: "memory", origin, text: "" }), NOBODY);
  if (entry && removeEntry(db, entry.id)) sink.submit(entry.work);
}
