// Runs a job now: in the gateway if one is running, or else in this process.
import { once } from "node:events";
import type { Frontend } from "../assistant/assistant.ts";
import type { RunOptions } from "../assistant/operations.ts";
import type { Config } from "../config/config.ts";
import { isTerminal } from "../domain/channel.ts";
import type { Database } from "../store/database.ts";
import { findRun, runsOf, type Job, type JobRun } from "../store/jobs.ts";
import { addToOutbox } from "../store/outbox.ts";
import { connectToGateway } from "./control/client.ts";
import { manage } from "./operations.ts";

const MAX_FILE_BYTES = 10 * 2 ** 20;
/**
 * How long the note of a result waits for its conversation, which may be in the very turn that asked for this run. After
 * that it is added before the conversation's next message.
 */
const NOTE_WAIT_MS = 200;

/** Undefined when the job is removed meanwhile. A run that is still "running" was cut off by a stop of the gateway. */
export async function runJob(config: Config, db: Database, job: Job, options: RunOptions): Promise<JobRun | undefined> {
  const connection = await connectToGateway(config);
  if (!connection) return runHere(config, db, job, options);
  if (options.yes) options.say("--yes has no effect while a gateway runs. It asks in the job's chat instead.");
  try {
    const id = await Promise.race([connection.gateway.runJob(job.id), once(options.signal, "abort").then(() => {})]);
    return id === undefined ? undefined : findRun(db, id);
  } catch (error) {
    const cutOff = connection.isOpen() ? undefined : runsOf(db, job.id).find(({ status }) => status === "running");
    if (cutOff) return cutOff;
    throw error;
  } finally {
    connection.close();
  }
}

async function runHere(
  config: Config,
  db: Database,
  job: Job,
  { say, yes, signal }: RunOptions,
): Promise<JobRun | undefined> {
  const [{ openAssistant }, { becomeOwner, clearAbandonedWork }, { openQueue }, { runJobNow }, runs] =
    await Promise.all([
      import("../assistant/app.ts"),
      import("../assistant/queue/owners.ts"),
      import("../assistant/queue/queue.ts"),
      import("../assistant/schedule/by-hand.ts"),
      import("../assistant/schedule/runs.ts"),
    ]);
  let isForChat = false;
  const frontend: Frontend = {
    post({ address }, reply) {
      if (isTerminal(address)) return say(reply.text);
      addToOutbox(db, address, reply);
      isForChat = true;
    },
    watch: () => ({ show() {}, end() {} }),
    ask: async (_origin, { coveredByYes }) => (yes && coveredByYes ? "once" : "absent"),
    download: () => Promise.reject(new Error("a job has no attachments")),
    maxUploadBytes: () => MAX_FILE_BYTES,
  };
  const assistant = await openAssistant(config, "silent", db, manage);
  const { owner, release } = becomeOwner(assistant);
  let run: JobRun | undefined;
  try {
    clearAbandonedWork(assistant);
    runs.markInterrupted(db);
    const queue = openQueue(assistant, frontend, owner);
    signal.addEventListener("abort", () => void queue.close(0));
    run = await runJobNow(assistant, queue, runs.openRunner(assistant, queue, signal), job.id);
    await queue.close(NOTE_WAIT_MS);
  } finally {
    await Promise.all([assistant.mcp.close(), assistant.shell.sandboxes.close()]);
    release();
  }
  clearAbandonedWork(assistant);
  runs.markInterrupted(db);
  if (isForChat) say("No gateway is running. The chat gets this when one starts.");
  return run && findRun(db, run.id);
}
