// One conversation's sandbox: the commands that run in it, what they leave running, and its way to the network.
import { join } from "node:path";
import type { Config } from "../config/config.ts";
import type { Origin } from "../domain/work.ts";
import { Compartments } from "./compartments.ts";
import type { NetworkRoute } from "./confine/confiner.ts";
import type { Egress } from "./network/egress.ts";
import { relayAddress } from "./network/relay.ts";
import { SandboxNetwork } from "./network/sandbox-network.ts";
import { SANDBOX_FOLDER } from "./network/trust.ts";
import type { CommandPlan } from "./plan.ts";
import { Command, type Starter } from "./processes/command.ts";
import { directStarter } from "./processes/direct.ts";
import { passedLimit } from "./processes/limits.ts";
import { processesOfCommand } from "./processes/runner.ts";
import { descendantsOf, ownProcesses, portsOf, type ProcessInfo } from "./processes/table.ts";
import { Questions } from "./questions.ts";

/** A browser's ports are for steering it. Whoever reached them would have its logins, so they are not passed on. */
const BROWSER = /^(chrom(e|ium)|headless_shell|agent-browser)/;

/** A server that runs in the sandbox. */
export interface SandboxServer {
  port: number;
  /** Where the owner reaches it on the machine's loopback. */
  machinePort: number;
}

export interface SandboxHost {
  config(): Config;
  /** Whether a server in the sandbox must not take this port on the machine's loopback. */
  isReserved(port: number): boolean;
  /** Called when the first process starts, and when the last has gone. */
  onBusy(isBusy: boolean): void;
}

const MAX_REMARKS = 10;
/** Of the commands that are over and have not been read to their end. */
const MAX_UNREAD_COMMANDS = 16;
/** For how many checks a sandbox may stay over a limit while a command that has been killed goes away. */
const MAX_CHECKS_OVER_LIMIT = 12;

export class Sandbox {
  readonly origin: Origin;
  /** Those that have a process left, or that the model has yet to read to their end. */
  readonly commands: Map<number, Command> = new Map();
  /** The names under `skills.entries` whose variables its commands have had. */
  readonly grantees: Set<string> = new Set();
  readonly questions: Questions = new Questions((text) => this.remark(text));
  /** When the conversation, the owner's browser or a command in the background last did something here. */
  usedAt: number = performance.now();
  /** How many tool calls are waiting for one of its commands. */
  waiting = 0;
  /** Called each time that its last process has gone. Closing waits for it. It must not fail. */
  afterProcesses: (() => Promise<void>) | undefined;
  #afterwards: Promise<void> | undefined;
  readonly #host: SandboxHost;
  readonly #network: SandboxNetwork;
  readonly #compartments: Compartments;
  /** By command, the outermost process of those that were started directly. */
  readonly #directPids = new Map<number, number>();
  readonly #temporary: Command[] = [];
  readonly #egresses = new Map<number, Egress>();
  readonly #remarks = new Map<string, { ifFailed: boolean }>();
  #lastId = 0;
  #isBusy = false;
  #isClosed = false;
  #checksOverLimit = 0;

  constructor(origin: Origin, host: SandboxHost) {
    this.origin = origin;
    this.#host = host;
    this.#network = new SandboxNetwork({
      egressOf: ({ command, isOpen }) => {
        const candidates = [...this.#egresses].filter(([, egress]) => egress.isOpen === isOpen);
        return (candidates.find(([id]) => id === command) ?? candidates.at(-1))?.[1];
      },
      portsOnMachine: () => this.#ports("machine"),
      onVisit: () => this.touch(),
    });
    this.#compartments = new Compartments({
      openRelay: () => this.#network.openRelay(join(host.config().paths.state, SANDBOX_FOLDER)),
      onQuiet: () => this.#updateBusy(),
    });
  }

  /** Whether any process of a command may be running. */
  get isBusy(): boolean {
    return this.#isBusy;
  }

  get running(): Command[] {
    return [...this.commands.values()].filter(({ isGone }) => !isGone);
  }

  touch(): void {
    this.usedAt = performance.now();
  }

  async start(plan: CommandPlan): Promise<Command> {
    const id = ++this.#lastId;
    const command = new Command(id, plan, await this.#starterFor(id, plan));
    const over = [...this.commands.values()].filter(({ isGone }) => isGone);
    for (const old of over.slice(0, -MAX_UNREAD_COMMANDS)) this.commands.delete(old.id);
    this.commands.set(id, command);
    if (plan.policy.isTemporary) this.#temporary.push(command);
    for (const skill of plan.grantees) this.grantees.add(skill);
    this.#egresses.set(id, {
      ...plan.egress,
      ask: this.questions.askerFor(command, plan.ask),
      remark: (text, options) => this.remark(text, options),
    });
    void command.gone.then(() => {
      this.#directPids.delete(id);
      this.#egresses.delete(id);
      this.#updateBusy();
    });
    this.touch();
    this.#updateBusy();
    return command;
  }

  async #starterFor(id: number, plan: CommandPlan): Promise<Starter> {
    const { route, proxyAddress } = await this.#routeFor(id, plan);
    const launch = { ...plan, env: plan.env(proxyAddress) };
    const runner = plan.perl && (await this.#compartments.runnerFor(plan, plan.perl, route));
    if (this.#isClosed) {
      await this.close("it was stopped");
      throw new Error("Not run: the sandbox was stopped.");
    }
    if (runner) return runner.starter(launch);
    const argv = [...(plan.confined?.confiner.launcher(plan.confined.view, plan.policy, route) ?? []), ...plan.argv];
    return directStarter({ ...launch, argv: plan.wrap?.(argv) ?? argv }, (pid) => this.#directPids.set(id, pid));
  }

  /** Under bubblewrap the proxy is reached through a relay, which comes with the compartment. Elsewhere it has a port. */
  async #routeFor(id: number, plan: CommandPlan): Promise<{ route: NetworkRoute; proxyAddress?: string }> {
    const { network, confined, policy, egress } = plan;
    if (network === "none") return { route: { kind: "none" } };
    if (network === "open" && egress.standIns.length === 0) return { route: { kind: "open" } };
    if (network === "proxy" && confined?.confiner.name === "bubblewrap") {
      return { route: { kind: "none" }, proxyAddress: relayAddress(id) };
    }
    const port = await this.#network.proxyPort({ isOpen: network === "open" });
    const mayListen = policy.audience === "private";
    return {
      route: network === "open" ? { kind: "open" } : { kind: "port", port, mayListen },
      proxyAddress: `127.0.0.1:${port}`,
    };
  }

  #updateBusy(): void {
    const isBusy = this.#directPids.size > 0 || this.#compartments.isBusy;
    if (isBusy === this.#isBusy) return;
    this.#isBusy = isBusy;
    this.#host.onBusy(isBusy);
    if (isBusy) return;
    void this.#network.forward([], () => false);
    this.#afterwards = this.afterProcesses?.();
  }

  /** Adds a remark to the next result that the model reads. With `ifFailed`, only to that of a failed command. */
  remark(text: string, options = { ifFailed: false }): void {
    if (this.#remarks.size < MAX_REMARKS) this.#remarks.set(text, options);
  }

  takeRemarks({ hasFailed }: { hasFailed: boolean }): string[] {
    const remarks = [...this.#remarks].filter(([, { ifFailed }]) => hasFailed || !ifFailed);
    this.#remarks.clear();
    return remarks.map(([text]) => text);
  }

  /** Finds its servers, and makes them reachable from the owner's browser. A guest's stay closed. */
  async servers(): Promise<SandboxServer[]> {
    if (!this.#isBusy || this.#isClosed || this.origin.audience !== "private") return [];
    const isServer = ({ name }: ProcessInfo): boolean => !BROWSER.test(name);
    const forwarded = await this.#network.forward(this.#ports("own", isServer), (port) => this.#host.isReserved(port));
    const ports = [...forwarded, ...this.#ports("machine", isServer).map((port) => [port, port] as const)];
    return ports.map(([port, machinePort]) => ({ port, machinePort }));
  }

  /** The ports that its processes listen on, on its own loopback or on the machine's. */
  #ports(loopback: "own" | "machine", counts: (each: ProcessInfo) => boolean = () => true): number[] {
    const all = ownProcesses();
    const processes = [
      ...this.#compartments.processes(all, loopback),
      ...(loopback === "machine" ? this.#direct(all) : []),
    ];
    return portsOf(processes.filter(counts).map(({ pid }) => pid));
  }

  /** The processes of the commands that were started directly, or of one of them. */
  #direct(all: ProcessInfo[], only?: number): ProcessInfo[] {
    return [...this.#directPids].flatMap(([id, pid]) =>
      only === undefined || id === only ? descendantsOf(pid, all) : [],
    );
  }

  /** Ends the command that has the most, if the sandbox has too many processes or too much memory. */
  enforceLimits(all: ProcessInfo[]): void {
    const inCompartments = this.#compartments.processes(all);
    const limit = passedLimit([...inCompartments, ...this.#direct(all)], this.#host.config().tools.exec);
    this.#checksOverLimit = limit ? this.#checksOverLimit + 1 : 0;
    if (!limit) return;
    const shareOf = ({ id }: Command): number =>
      limit.measure([...processesOfCommand(id, inCompartments), ...this.#direct(all, id)]);
    const [worst] = this.running
      .map((command) => ({ command, share: shareOf(command) }))
      .toSorted((a, b) => b.share - a.share);
    // What multiplies faster than it can be killed, or belongs to no command, ends only with its whole compartment.
    const isOutOfHand = !worst || worst.share === 0 || this.#checksOverLimit > MAX_CHECKS_OVER_LIMIT;
    for (const command of isOutOfHand ? this.running : [worst.command]) void this.#stop(command, limit.reason);
    if (isOutOfHand) void this.#compartments.close();
  }

  /** A command that is still running tells of this in its own result. */
  #stop(command: Command, reason: string): Promise<void> {
    if (command.end && !command.isGone) {
      this.remark(`What command ${command.id} had left running was ended, because ${reason}.`);
    }
    return command.stop({ kind: "stopped", reason });
  }

  /** Ends what was started with a right that the owner gave for one turn. */
  async endTemporary(): Promise<void> {
    const reason = "the owner had allowed what it uses for one turn only";
    const stopped = this.#temporary.splice(0).map((command) => this.#stop(command, reason));
    await Promise.all([...stopped, this.#compartments.close(({ isTemporary }) => isTemporary)]);
  }

  /** Ends every process. `reason` follows "because". */
  async close(reason: string): Promise<void> {
    this.#isClosed = true;
    this.questions.withdraw();
    this.#network.close();
    const stopped = this.running.map((command) => command.stop({ kind: "stopped", reason, withSandbox: true }));
    await Promise.all([...stopped, this.#compartments.close()]);
    this.#updateBusy();
    await this.#afterwards;
  }
}
