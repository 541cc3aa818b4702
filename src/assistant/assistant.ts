import type { TurnEvent } from "../agent/loop.ts";
import type { Config } from "../config/config.ts";
import type { Secrets } from "../config/secrets.ts";
import type { Address, Attachment } from "../domain/channel.ts";
import type { Origin, Reply, Work } from "../domain/work.ts";
import type { Logger } from "../lib/log.ts";
import type { Models } from "../models/models.ts";
import type { Shell } from "../sandbox/shell.ts";
import type { SkillLibrary } from "../skills/library.ts";
import type { SkillRanker } from "../skills/rank.ts";
import type { Database } from "../store/database.ts";
import type { InboxEntry } from "../store/inbox.ts";
import type { ToolDefinition } from "../tools/define.ts";
import type { Mcp } from "../tools/mcp/mcp.ts";

/** The parts that turns are made from. `app.ts` builds them. */
export interface Assistant {
  config: Config;
  secrets: Secrets;
  log: Logger;
  db: Database;
  skills: SkillLibrary;
  ranker: SkillRanker;
  models: Models;
  shell: Shell;
  mcp: Mcp;
  tools: ToolDefinition[];
}

export type Approval = "once" | "conversation" | "no";

/** The people's side of the assistant: the gateway's outbox, a terminal, or a skill test. */
export interface Frontend {
  /**
   * May be called inside the transaction that finishes a piece of work, so that a durable frontend has both or neither.
   * `closes` is the inbox entry that the reply ends. An answer with no text only takes the preview away.
   */
  post(origin: Origin, reply: Reply, closes?: number): void;
  /** Shows that work is under way, until `end`. Background work is never watched. */
  watch(entry: InboxEntry): Watcher;
  ask(origin: Origin, command: string, signal: AbortSignal): Promise<Approval>;
  download(address: Address, attachment: Attachment, signal: AbortSignal): Promise<Buffer>;
  maxUploadBytes(address: Address): number;
}

export interface Watcher {
  show(event: TurnEvent): void;
  end(): void;
}

/** What a turn can do to the world outside its own history. */
export interface WorkSink {
  frontend: Frontend;
  submit(work: Work): void;
}

/** Runs what the inbox holds: each lane in order, and lanes side by side. */
export interface Queue extends WorkSink {
  /** Starts whatever is waiting: what a crash left, or another process added. */
  resume(): void;
  /** Ends the work of a conversation that came before an entry. A guest ends only their own. Returns how much. */
  stop(origin: Origin, before?: number): number;
  /** Resolves when nothing is running. Rejects when the store has failed. */
  idle(): Promise<void>;
  /** Starts nothing more, waits a while for what is running, and leaves the rest in the inbox. */
  close(graceMs: number): Promise<void>;
}
