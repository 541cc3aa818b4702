// Runs one trial: sends one message through the real queue and loop of an isolated assistant, and records what happens.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { terminalOrigin } from "../../../assistant/access/terminal.ts";
import { closeAssistant } from "../../../assistant/app.ts";
import type { Frontend } from "../../../assistant/assistant.ts";
import { workFromText } from "../../../assistant/commands/commands.ts";
import { openQueue } from "../../../assistant/queue/queue.ts";
import type { Paths } from "../../../config/paths.ts";
import type { Message } from "../../../domain/messages.ts";
import { ModelError, type Model } from "../../../domain/model.ts";
import { DEFAULT_SESSION } from "../../../domain/work.ts";
import type { Models } from "../../../models/models.ts";
import { listFiles, type FileCopies } from "../../../skills/test-files.ts";
import { mostUsedSkills } from "../../../store/skill-loads.ts";
import { openIsolatedAssistant, type TrialFixture } from "./isolated-assistant.ts";
import type { EvalSession, Spend } from "./session.ts";
import type { Variant } from "./variants.ts";

/** A model that has taken this many steps without a skill has chosen to do without. */
const TRIGGER_STEPS = 5;
const MAX_LOADS = 50;
/** The faults that a turn repairs by itself before it asks the model again. */
const RECOVERABLE = new Set(["overflow", "native", "image"]);

export interface TrialSpec {
  /** A trigger trial ends as soon as a skill is loaded, and gets no approvals. */
  kind: "trigger" | "task";
  fixture: TrialFixture;
  variant: Variant;
  prompt: string;
  /** The message as the case has it. The ranker leaves it out of its examples. */
  example: string;
  files: FileCopies;
}

/** What happened in a trial. Its paths are valid until the run's folder is emptied. */
export interface Trial {
  loaded: string[];
  answer: string;
  messages: Message[];
  commands: string[];
  /** The real paths of the files that were made or changed, by the names that the model knows. */
  written: Map<string, string>;
  exists(path: string): boolean;
  /** Why the turn ended without an answer, when the model is to blame. */
  gaveUp?: string;
  /** The first thing that needed approval and did not get it. */
  refused?: string;
}

/** Throws when the trial says nothing about the skill, as after an API error. */
export async function runTrial(session: EvalSession, folder: string, spec: TrialSpec, runSpend: Spend): Promise<Trial> {
  const seen: Pick<Trial, "messages" | "commands" | "gaveUp" | "refused"> = { messages: [], commands: [] };
  const said: string[] = [];
  const faults: unknown[] = [];

  function allows(action: string): boolean {
    const allowed = session.approved && spec.kind === "task";
    if (!allowed) seen.refused ??= action;
    return allowed;
  }
  const frontend: Frontend = {
    post(_origin, { kind, text, file }) {
      if (kind === "failure") seen.gaveUp = text;
      else if (kind !== "notice" && text) said.push(file ? `(sent the file ${file.name})` : text);
    },
    watch: () => ({
      show(event) {
        if (event.type === "message") seen.messages.push(event.message);
      },
      end() {},
    }),
    ask: async (_origin, { coveredByYes }) =>
      coveredByYes && allows("run a command outside a sandbox") ? "once" : "absent",
    download: () => Promise.reject(new Error("a test has no attachments")),
    maxUploadBytes: () => 50 * 2 ** 20,
  };

  const isolated = await openIsolatedAssistant(session, folder, spec, {
    allows,
    ran: (command) => seen.commands.push(command),
  });
  const origin = terminalOrigin(isolated.db, DEFAULT_SESSION);
  const loaded = (): string[] => mostUsedSkills(isolated.db, "private", MAX_LOADS);
  const isDecided = (): boolean =>
    spec.kind === "trigger" && (loaded().length > 0 || runSpend.requests >= TRIGGER_STEPS);
  const stop = (): void => void queue.stop(origin);
  const open: Models["open"] = (choice): Model => {
    const model = session.model(spec.fixture.skill, choice, runSpend);
    return {
      ...model,
      async complete(request, emit) {
        if (isDecided()) stop();
        request.signal.throwIfAborted();
        return model.complete(request, emit).catch((error: unknown) => {
          if (!choice.fewerRetries && !request.signal.aborted) faults.push(error);
          throw error;
        });
      },
    };
  };
  const queue = openQueue({ ...isolated, models: { ...session.real.models, open } }, frontend);

  try {
    const work = workFromText(origin, spec.prompt);
    if (work.kind !== "message") {
      throw new Error("This is a chat command, which the model never sees. Reword the case.");
    }
    const { paths } = isolated.config;
    const before = stamps(paths);
    session.signal.throwIfAborted();
    session.signal.addEventListener("abort", stop);
    queue.submit(work);
    await queue.idle();
    session.signal.throwIfAborted();
    if (seen.gaveUp && (faults.length > 0 || runSpend.requests === 0)) throw new Error(seen.gaveUp);
    // A model error in a subagent does not fail the turn, but it still makes the trial worthless.
    const fault = faults.find((error) => !(error instanceof ModelError && RECOVERABLE.has(error.fault)));
    if (fault) throw fault;

    const cwd = paths.project ?? paths.workspace;
    const changed = [...stamps(paths)].filter(([name, stamp]) => before.get(name) !== stamp);
    return {
      ...seen,
      loaded: loaded(),
      answer: said.join("\n\n"),
      written: new Map(changed.map(([name]) => [name, resolve(cwd, name)])),
      exists: (path) => existsSync(resolve(cwd, path)),
    };
  } finally {
    session.signal.removeEventListener("abort", stop);
    await closeAssistant(isolated);
  }
}

/** For each file, by its path from the working folder, a value that changes when it is written. */
function stamps({ workspace, project }: Paths): Map<string, string> {
  const under = (root: string, prefix: string): [string, string][] =>
    Array.from(listFiles(root), ([name, { ino, size, ctimeMs }]) => [join(prefix, name), `${ino}:${size}:${ctimeMs}`]);
  return new Map(project ? [...under(project, ""), ...under(workspace, "../workspace")] : under(workspace, ""));
}
