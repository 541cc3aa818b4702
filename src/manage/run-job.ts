import { setTimeout as sleep } from "node:timers/promises";
import type { Assistant, Frontend } from "../assistant/assistant.ts";
import { openQueue } from "../assistant/queue/queue.ts";
import { markInterrupted, openRunner } from "../assistant/schedule/runs.ts";
import { startByHand } from "../assistant/schedule/timetable.ts";
import { useOwnInbox } from "../store/inbox.ts";
import { addRun, findRun, saveRun, type Job, type JobRun } from "../store/jobs.ts";
import { isGatewayRunning } from "../store/lock.ts";
import { addToOutbox } from "../store/outbox.ts";

const POLL_MS = 100;

export interface Terminal {
  say(text: string): void;
  /** Whether commands that need approval have it. */
  yes: boolean;
  signal: AbortSignal;
}

/** Runs a job now: in the gateway if one is running, or else here. Undefined when the job is removed meanwhile. */
export async function runByHand(assistant: Assistant, job: Job, terminal: Terminal): Promise<JobRun | undefined> {
  const { config, db } = assistant;
  const asked = db.transaction(() => addRun(db, { job: job.id, status: "asked", startedAt: Date.now(), missed: 0 }));
  const isOpen = (): boolean => ["asked", "running"].includes(findRun(db, asked.id)?.status ?? "");
  while (isOpen() && !terminal.signal.aborted && isGatewayRunning(config.paths.state)) await sleep(POLL_MS);
  if (findRun(db, asked.id)?.status === "asked") {
    if (terminal.signal.aborted) saveRun(db, { ...asked, status: "stopped" });
    else await runHere(assistant, asked, terminal);
  }
  return findRun(db, asked.id);
}

async function runHere(assistant: Assistant, asked: JobRun, { say, yes, signal }: Terminal): Promise<void> {
  const { db } = assistant;
  let waiting = false;
  const frontend: Frontend = {
    post({ address }, reply) {
      if (address.channel === "cli") return say(reply.text);
      addToOutbox(db, address, reply);
      waiting = true;
    },
    watch: () => ({ show() {}, end() {} }),
    ask: async () => (yes ? "once" : "no"),
    download: () => Promise.reject(new Error("a job has no attachments")),
    maxUploadBytes: () => 10 * 2 ** 20,
  };
  markInterrupted(db);
  useOwnInbox(db);
  const queue = openQueue(assistant, frontend);
  const runner = openRunner(assistant, queue, signal);
  signal.addEventListener("abort", () => void queue.close(0));
  db.transaction(() => startByHand(assistant, runner, asked));
  await runner.idle();
  await queue.idle();
  const run = findRun(db, asked.id);
  if (run?.status === "running") saveRun(db, { ...run, status: "stopped", interrupted: true });
  if (waiting) say("No gateway is running. The chat gets this when one starts.");
}
