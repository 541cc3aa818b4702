// What all the runs of one command share: the real library, shell, MCP servers and budget, and a scratch folder.
import { mkdirSync, mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pLimit from "p-limit";
import { closeAssistant, openAssistant } from "../../../assistant/app.ts";
import type { Assistant } from "../../../assistant/assistant.ts";
import type { Config } from "../../../config/config.ts";
import { realPath } from "../../../config/paths.ts";
import { ModelError, type Model } from "../../../domain/model.ts";
import type { Skill, SkillSet } from "../../../domain/skill.ts";
import type { ModelChoice } from "../../../models/models.ts";

export interface Spend {
  requests: number;
  tokens: number;
  dollars: number;
}

export const nothingSpent = (): Spend => ({ requests: 0, tokens: 0, dollars: 0 });

export interface EvalOptions {
  concurrency: number;
  /** Whether task cases may do what needs the owner's approval. */
  approved: boolean;
  /** Runs get no secrets, no network and none of the owner's files, so that they can repeat no real action. */
  sealed?: boolean;
  /** What `nanobot usage` calls the requests. The default is "skills test". */
  job?: string;
  /** Asked before each request, with the cost of the dearest one so far. It says why the request may not be sent. */
  refusal?(dearestRequest: number): string | undefined;
  signal: AbortSignal;
  progress(done: number, planned: number, spend: Spend): void;
}

export interface EvalSession extends EvalOptions {
  real: Assistant;
  library: SkillSet;
  scratch: string;
  spend: Spend;
  /** A model whose requests are booked to a skill's tests, and added to `spend` and to `runSpend`. */
  model(skill: Pick<Skill, "name">, choice?: Omit<ModelChoice, "account">, runSpend?: Spend): Model;
  /** Waits until fewer than `concurrency` runs are going on, and then does one in an empty folder. */
  run<T>(work: (folder: string) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

export async function openEvalSession(given: Config, options: EvalOptions): Promise<EvalSession> {
  const { agents, tools } = given;
  const config: Config = {
    ...given,
    // No fallbacks: their results would be reported as the configured model's.
    agents: { ...agents, defaults: { ...agents.defaults, fallbackModels: [] } },
    // An unconfined command can change real things, so a test always asks first. A sealed one uses any sandbox there is.
    tools: {
      ...tools,
      exec: { ...tools.exec, sandbox: options.sealed || tools.exec.sandbox === "auto" ? "auto" : "ask" },
    },
  };
  const real = await openAssistant(config);
  const library = await real.skills("private");
  const scratch = realPath(mkdtempSync(join(tmpdir(), "nanobot-test-")));
  const spend = nothingSpent();
  let dearestRequest = 0;
  const limit = pLimit(options.concurrency);
  const runs: Promise<unknown>[] = [];
  // Emptied folders are used again: the path is in the system prompt, so a new one would miss the provider's cache.
  const free: string[] = [];
  // What the progress bar counts. It starts again once all planned runs are done.
  let round = { done: 0, planned: 0 };

  async function inEmptyFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
    options.signal.throwIfAborted();
    const folder = free.pop() ?? mkdtempSync(join(scratch, "run-"));
    try {
      mkdirSync(folder, { recursive: true });
      return await work(folder);
    } finally {
      if (await remove(folder)) free.push(folder);
      options.progress(++round.done, round.planned, spend);
    }
  }

  return {
    ...options,
    real,
    library,
    scratch,
    spend,
    model(skill, choice = {}, runSpend = nothingSpent()) {
      const account = { conversation: `skills-test:${skill.name}`, job: options.job ?? "skills test", byGuest: false };
      const model = real.models.open({ ...choice, account: () => account });
      return {
        ...model,
        async complete(request, emit) {
          const refusal = options.refusal?.(dearestRequest);
          if (refusal) throw new ModelError("budget", refusal);
          const reply = await model.complete(request, emit);
          dearestRequest = Math.max(dearestRequest, reply.dollars ?? 0);
          const { input, output, cacheRead, cacheWrite } = reply.usage;
          for (const sum of [spend, runSpend]) {
            sum.requests++;
            sum.tokens += input + output + cacheRead + cacheWrite;
            sum.dollars += reply.dollars ?? 0;
          }
          return reply;
        },
      };
    },
    run(work) {
      const run = limit(() => inEmptyFolder(work));
      runs.push(run);
      if (round.done === round.planned) round = { done: 0, planned: 0 };
      options.progress(round.done, ++round.planned, spend);
      return run;
    },
    async close() {
      await Promise.allSettled(runs);
      await Promise.all([closeAssistant(real), remove(scratch)]);
    },
  };
}

/** A command may have left a folder that cannot be emptied. That is no reason to lose the results. */
function remove(folder: string): Promise<boolean> {
  return rm(folder, { recursive: true, force: true }).then(
    () => true,
    () => false,
  );
}
