// The interfaces that the parts of assistant/ share with each other and with the layers above.
import type { TurnEvent } from "../agent/loop.ts";
import type { Config } from "../config/config.ts";
import type { Secrets } from "../config/secrets.ts";
import type { Address, Attachment } from "../domain/channel.ts";
import type { Answer, Question } from "../domain/question.ts";
import type { SkillSet } from "../domain/skill.ts";
import type { Audience, Origin, Reply, Work } from "../domain/work.ts";
import type { Logger } from "../lib/log.ts";
import type { Meaning } from "../models/embeddings/meaning.ts";
import type { Models } from "../models/models.ts";
import type { Shell } from "../sandbox/shell.ts";
import type { SkillLibrary } from "../skills/library.ts";
import type { SkillRanker } from "../skills/rank.ts";
import type { Database } from "../store/database.ts";
import type { InboxEntry } from "../store/inbox.ts";
import type { ToolDefinition } from "../tools/define.ts";
import type { Mcp } from "../tools/mcp/mcp.ts";
import type { Manage } from "./operations.ts";

export type SkillListener = (skills: SkillSet, audience: Audience) => void;

/**
 * The parts that turns are made from. `app.ts` builds them.
 *
 * A live assistant follows the config file, so code that runs for long reads a part where it uses it, and does not keep
 * it. Only `db`, `log` and `skillListeners` never change. A snapshot is an assistant in which nothing changes.
 */
export interface Assistant {
  config: Config;
  secrets: Secrets;
  log: Logger;
  db: Database;
  /** Only reads. */
  skills: SkillLibrary;
  ranker: SkillRanker;
  /** Absent unless `embeddings` is set. Its code is loaded only then. */
  meaning: Promise<Meaning> | undefined;
  /** Reads the skills, keeps a version of those that have changed, and tells the listeners. Each turn begins with it. */
  refreshSkills: SkillLibrary;
  skillListeners: Set<SkillListener>;
  models: Models;
  shell: Shell;
  mcp: Mcp;
  tools: ToolDefinition[];
  /** The owner's operations. They do not check who is asking, so a command or a tool does that first. */
  manage: Manage;
  /** Takes over an edit of the config file, if there is one. A snapshot does nothing. */
  reload(): void;
  /** Runs `work` with the parts as they are now. They stay open until it ends, whatever is edited meanwhile. */
  withSnapshot<T>(work: (snapshot: Assistant) => Promise<T>): Promise<T>;
}

/** Where replies and questions go: the gateway's channels, a terminal, or a skill test. */
export interface Frontend {
  /**
   * May be called inside the transaction that finishes a piece of work, so that a durable frontend has both or neither.
   * `closes` is the inbox entry that the reply ends. An answer with no text only takes the preview away.
   */
  post(origin: Origin, reply: Reply, closes?: number): void;
  /** Shows that work is under way, until `end`. Background work is never watched. */
  watch(entry: InboxEntry): Watcher;
  /**
   * Asks the owner, and waits for some minutes. With `staysOpen` nothing waits for the answer, so the question stays open for days.
   * A frontend that has nobody to ask answers `absent` at once.
   */
  ask(origin: Origin, question: Question, signal: AbortSignal, options?: { staysOpen: boolean }): Promise<Answer>;
  download(address: Address, attachment: Attachment, signal: AbortSignal): Promise<Buffer>;
  maxUploadBytes(address: Address): number;
}

export interface Watcher {
  show(event: TurnEvent): void;
  end(): void;
}

/** Where work puts what it produces: replies for people, and further work. */
export interface WorkSink {
  frontend: Frontend;
  submit(work: Work): void;
}

/** Runs one owner's work in the inbox: each lane in order, and lanes side by side. */
export interface Queue extends WorkSink {
  /** The arguments of an entry that `isWithheld`. Undefined after a restart. */
  takeWithheld(entry: number): string | undefined;
  /** Starts what an earlier process has left. */
  resume(): void;
  /** Ends the work of a conversation that came before an entry. A guest ends only their own. Returns how much. */
  stop(origin: Origin, before?: number): number;
  /** Ends the running work of everyone who is no longer let in. */
  stopRevoked(): void;
  /** Resolves when that lane is empty. Without a lane it waits for all, and rejects if the store has failed. */
  idle(lane?: string): Promise<void>;
  /** Starts nothing more, waits a while for what is running, and leaves the rest in the inbox. */
  close(graceMs: number): Promise<void>;
}
