// The sandboxes of one gateway or terminal, by lane: when each ends, and the record of what was running in it then.
import type { Config } from "../config/config.ts";
import type { Origin } from "../domain/work.ts";
import { recordActivity } from "../store/command-times.ts";
import type { Database } from "../store/database.ts";
import { tryLock, type Release } from "../store/lock.ts";
import { addProcess, endProcess, processesOf, removeProcess, type StoredProcess } from "../store/processes.ts";
import type { Command } from "./processes/command.ts";
import { ownProcesses } from "./processes/table.ts";
import { Sandbox } from "./sandbox.ts";

/** The most sandboxes that are kept, not counting those that a tool call is waiting for. */
export const MAX_SANDBOXES = 16;
/** On macOS, each check of the processes starts `ps`. */
const WATCH_MS = process.platform === "linux" ? 250 : 2000;
const CHECKS_PER_SERVER_SEARCH = 4;
const RESTARTED = "nanobot was stopped or restarted";

/** Each right as a text that changes when the right does, with the skill that it is given to, if any. */
type Rights = Map<string, string | undefined>;

interface Entry {
  sandbox: Sandbox;
  /** The ids of the stored processes, by command. */
  stored: Map<Command, number>;
  /** Held while there are any. It tells other terminals in this conversation that they have not ended. */
  releaseLock?: Release;
}

export class SandboxPool {
  readonly #db: Database;
  readonly #entries = new Map<string, Entry>();
  readonly #closing = new Set<Promise<unknown>>();
  #config: Config;
  #rights: Rights;
  #reservedPorts: () => number[] = () => [];
  #watch: NodeJS.Timeout | undefined;
  #idleCheck: NodeJS.Timeout | undefined;
  #checks = 0;

  constructor(db: Database, config: Config) {
    this.#db = db;
    this.#config = config;
    this.#rights = rightsIn(config);
  }

  /**
   * Takes over a config. A running process cannot be made to give up a right, so taking one away ends its sandbox.
   * `reservedPorts` are those on the machine's loopback that nanobot connects to, such as a local model's.
   */
  follow(config: Config, reservedPorts: () => number[]): void {
    const rights = rightsIn(config);
    const lost = [...this.#rights].flatMap(([right, skill]) => (rights.has(right) ? [] : [skill]));
    [this.#config, this.#rights, this.#reservedPorts] = [config, rights, reservedPorts];
    for (const [lane, { sandbox }] of this.#entries) {
      const isAffected = lost.some((skill) => skill === undefined || sandbox.grantees.has(skill));
      if (isAffected) void this.#cutOff(lane, "the owner took away a right that its commands had");
    }
  }

  find(lane: string): Sandbox | undefined {
    return this.#entries.get(lane)?.sandbox;
  }

  open(lane: string, origin: Origin): Sandbox {
    const known = this.find(lane);
    if (known?.origin.audience === origin.audience) return known;
    if (known) void this.end(lane);
    let endActivity: (() => void) | undefined;
    const sandbox = new Sandbox(origin, {
      config: () => this.#config,
      isReserved: (port) => port === this.#config.gateway.port || this.#reservedPorts().includes(port),
      onBusy: (isBusy) => {
        endActivity?.();
        endActivity = isBusy && origin.audience === "private" ? recordActivity(this.#db) : undefined;
        if (isBusy) this.#watch ??= setInterval(() => this.#checkProcesses(), WATCH_MS).unref();
      },
    });
    this.#entries.set(lane, { sandbox, stored: new Map() });
    return sandbox;
  }

  #checkProcesses(): void {
    const busy = [...this.#entries.values()].map(({ sandbox }) => sandbox).filter(({ isBusy }) => isBusy);
    if (busy.length === 0) {
      clearInterval(this.#watch);
      this.#watch = undefined;
      return;
    }
    const processes = ownProcesses();
    const seeksServers = ++this.#checks % CHECKS_PER_SERVER_SEARCH === 0;
    for (const sandbox of busy) {
      sandbox.enforceLimits(processes);
      if (seeksServers) void sandbox.servers();
    }
  }

  /** Ends the sandboxes that have been idle for too long, and those beyond the most that are kept. */
  trim(): void {
    const idleMs = this.#config.tools.exec.idleTimeoutS * 1000;
    const timeLeft = ({ usedAt }: Sandbox): number => usedAt + idleMs - performance.now();
    // Those with nothing running go first, and then guests' before the owner's.
    const keepPriority = ({ isBusy, origin }: Sandbox): number =>
      isBusy ? (origin.audience === "private" ? 2 : 1) : 0;
    const unused = [...this.#entries]
      .map(([lane, { sandbox }]) => ({ lane, sandbox }))
      .filter(({ sandbox }) => sandbox.waiting === 0)
      .toSorted((a, b) => keepPriority(b.sandbox) - keepPriority(a.sandbox) || b.sandbox.usedAt - a.sandbox.usedAt);
    let nextMs = idleMs;
    for (const [index, { lane, sandbox }] of unused.entries()) {
      if (index >= MAX_SANDBOXES) {
        void this.#cutOff(lane, `only ${MAX_SANDBOXES} conversations can keep a sandbox at once`);
      } else if (timeLeft(sandbox) <= 0) {
        void this.#cutOff(lane, "its sandbox had been idle for too long (tools.exec.idleTimeoutS)");
      } else nextMs = Math.min(nextMs, timeLeft(sandbox));
    }
    clearTimeout(this.#idleCheck);
    if (this.#entries.size > 0) this.#idleCheck = setTimeout(() => this.trim(), nextMs).unref();
  }

  /** Stores that a command goes on after its tool call, so that the model can be told if it is cut off. */
  remember(lane: string, command: Command): void {
    const entry = this.#entries.get(lane);
    if (!entry) return;
    this.#db.eventually(() => {
      if (command.isGone) return;
      entry.releaseLock ??= tryLock(this.#config.paths.state, lockName(lane));
      entry.stored.set(command, addProcess(this.#db, lane, command.id, command.text));
    });
    void command.gone.then(() => {
      const id = entry.stored.get(command);
      if (entry.stored.delete(command) && id) this.#db.eventually(() => removeProcess(this.#db, id));
    });
  }

  /** What was cut off in this lane, by this process or an earlier one, and has not been told yet. */
  takeEnded(lane: string): Required<StoredProcess>[] {
    const all = processesOf(this.#db, lane);
    if (all.length === 0) return [];
    const entry = this.#entries.get(lane);
    const release = tryLock(this.#config.paths.state, lockName(lane));
    release?.();
    const isOurs = ({ id }: StoredProcess): boolean => [...(entry?.stored.values() ?? [])].includes(id);
    const ended = all.filter((each) => each.reason ?? ((release ?? entry?.releaseLock) && !isOurs(each)));
    for (const { id } of ended) this.#db.eventually(() => removeProcess(this.#db, id));
    return ended.map((each) => ({ ...each, reason: each.reason ?? RESTARTED }));
  }

  /**
   * Ends a lane's sandbox, and returns how many commands that cut off. With a `reason`, which follows "because", the
   * model is told at its next turn.
   */
  end(lane: string, reason?: string): Promise<number> {
    // Whoever asks for this knows of it, so the chat is not told.
    for (const command of this.find(lane)?.commands.values() ?? []) command.isEndSeen = true;
    return this.#cutOff(lane, reason);
  }

  async #cutOff(lane: string, reason: string | undefined): Promise<number> {
    const entry = this.#entries.get(lane);
    if (!entry) return 0;
    this.#entries.delete(lane);
    const { sandbox, stored, releaseLock } = entry;
    const ids = [...stored.values()];
    stored.clear();
    for (const id of ids) {
      this.#db.eventually(() => (reason ? endProcess(this.#db, id, reason) : removeProcess(this.#db, id)));
    }
    const closed = sandbox.close(reason ?? "its sandbox was ended");
    this.#closing.add(closed);
    await closed;
    this.#closing.delete(closed);
    releaseLock?.();
    return ids.length;
  }

  /** Ends each sandbox for which `reasonFor` gives a reason. */
  async endWhere(reasonFor: (origin: Origin) => string | undefined): Promise<void> {
    for (const [lane, { sandbox }] of this.#entries) {
      const reason = reasonFor(sandbox.origin);
      if (reason) void this.end(lane, reason);
    }
    await Promise.all(this.#closing);
  }

  async close(): Promise<void> {
    clearTimeout(this.#idleCheck);
    await this.endWhere(() => RESTARTED);
  }
}

function lockName(lane: string): string {
  return `sandbox of ${lane}`;
}

function rightsIn({ tools, skills, paths }: Config): Rights {
  const { exec } = tools;
  const each = (kind: string, list: unknown[]): string[] => list.map((item) => `${kind} ${String(item)}`);
  const pairs = (table: Record<string, string[]>): string[] =>
    Object.entries(table).flatMap(([name, list]) => each(name, list));
  const ofAll = [
    ...(exec.enable ? [`sandbox ${exec.sandbox}`, `workspace ${paths.workspace}`] : []),
    ...(exec.guests ? ["guests"] : []),
    ...(exec.network ? ["network"] : []),
    ...(exec.network === "open" ? ["open network"] : []),
    ...each("read", [...exec.sandboxRoBinds, ...exec.sandboxRwBinds]),
    ...each("write", exec.sandboxRwBinds),
    ...each("address", tools.ssrfWhitelist),
    ...each("variable", exec.allowedEnvKeys),
    ...each("raw", exec.raw),
    ...each("host", pairs(exec.hosts)),
  ];
  const ofSkills = Object.entries(skills.entries).flatMap(([skill, { env, hosts, hostsOf, raw }]) =>
    [...each("variable", Object.entries(env)), ...each("host", [...hosts, ...pairs(hostsOf)]), ...each("raw", raw)].map(
      (right) => [`${skill}: ${right}`, skill] as const,
    ),
  );
  return new Map([...ofAll.map((right) => [right, undefined] as const), ...ofSkills]);
}
