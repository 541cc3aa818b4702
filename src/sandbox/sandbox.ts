// One conversation's sandbox: the commands that run in it, what they leave running, and its way to the network.
//
// What a running process can see cannot be changed. So a sandbox is made of compartments, each with one view of the
// files. Usually there is one. Another is added when the view changes while something still runs, and for commands
// that hold a raw secret, whose processes the others must not see. All of them share one loopback.
import { join } from "node:path";
import type { Config } from "../config/config.ts";
import type { Origin } from "../domain/work.ts";
import type { Confiner, Route } from "./confine/confiner.ts";
import { CALL_NUMBERS } from "./confine/system-calls.ts";
import type { FileSystemView } from "./confine/view.ts";
import { inspect } from "./disk.ts";
import type { Environment } from "./environment.ts";
import runnerScript from "./inside/runner.pl";
import type { Egress } from "./network/egress.ts";
import { relayAddress, RELAY_PORT } from "./network/relay.ts";
import { SandboxNetwork } from "./network/sandbox-network.ts";
import { SANDBOX_FOLDER } from "./network/trust.ts";
import type { Policy } from "./policy.ts";
import { Command, type Launch } from "./processes/command.ts";
import { directStarter } from "./processes/direct.ts";
import { processesOfCommand, startRunner, type Runner } from "./processes/runner.ts";
import { descendantsOf, megabytesOf, ownProcesses, portsOf, type ProcessInfo } from "./processes/table.ts";
import { Questions, type Ask } from "./questions.ts";

/** All that it takes to start one command. shell.ts works it out. */
export interface CommandPlan extends Omit<Launch, "env"> {
  text: string;
  policy: Policy;
  /** Absent for a command that runs unconfined. */
  confined?: { confiner: Confiner; view: FileSystemView };
  /** `proxy` is the only way out. With `open`, the proxy is used only if there are stand-ins. */
  network: "none" | "proxy" | "open";
  env(proxyAddress: string | undefined): Environment;
  /** Differs between commands that hold different raw secrets. */
  rawSecrets: string;
  /** The start of a Perl command line. Without it the command is started directly, and leaves nothing running. */
  perl?: string[];
  /** Wraps the whole command line of a command that is started directly. */
  wrap?: (argv: string[]) => string[];
  egress: Omit<Egress, "remark" | "ask">;
  ask: Ask;
  hasTerminal: boolean;
  /** The names under `skills.entries` whose variables it gets. */
  grantees: string[];
}

/** A server that runs in the sandbox. */
export interface SandboxServer {
  port: number;
  /** Where the owner reaches it on the machine's loopback. */
  machinePort: number;
}

interface Compartment {
  key: string;
  runner: Runner;
  route: Route["kind"];
  /** It has a right that lasts only for the turn. */
  isTemporary: boolean;
}

export interface SandboxHost {
  config(): Config;
  /** Whether a server in the sandbox must not take this port on the machine's loopback. */
  isReserved(port: number): boolean;
  /** Called when the first process starts, and when the last has gone. */
  onBusy(isBusy: boolean): void;
}

const MAX_REMARKS = 10;
/** For how many looks a sandbox may stay over a limit while a command that has been killed goes away. */
const PATIENT_LOOKS = 12;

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
  readonly #compartments = new Set<Compartment>();
  /** By command, the outermost process of those that were started directly. */
  readonly #directPids = new Map<number, number>();
  readonly #temporary: Command[] = [];
  readonly #egresses = new Map<number, Egress>();
  readonly #remarks = new Map<string, { ifFailed: boolean }>();
  #lastId = 0;
  #isBusy = false;
  #isClosed = false;
  #looksOverLimit = 0;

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
    const isRelayed = plan.network === "proxy" && plan.confined?.confiner.name === "bubblewrap";
    const usesProxy = plan.network === "proxy" || (plan.network === "open" && plan.egress.standIns.length > 0);
    const port =
      usesProxy && !isRelayed ? await this.#network.proxyPort({ isOpen: plan.network === "open" }) : undefined;
    const route: Route =
      plan.network === "open"
        ? { kind: "open" }
        : port
          ? { kind: "port", port, mayListen: plan.policy.audience === "private" }
          : { kind: "none" };
    const launch = { ...plan, env: plan.env(isRelayed ? relayAddress(id) : port ? `127.0.0.1:${port}` : undefined) };
    const runner = plan.perl && (await this.#compartmentFor(plan, plan.perl, route)).runner;
    if (this.#isClosed) {
      await this.close("it was stopped");
      throw new Error("Not run: the sandbox was stopped.");
    }

    const direct = (): Launch => {
      const argv = [...(plan.confined?.confiner.launcher(plan.confined.view, plan.policy, route) ?? []), ...plan.argv];
      return { ...launch, argv: plan.wrap?.(argv) ?? argv };
    };
    const starter = runner ? runner.starter(launch) : directStarter(direct(), (pid) => this.#directPids.set(id, pid));
    const command = new Command(id, plan, starter);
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

  async #compartmentFor(plan: CommandPlan, perl: string[], given: Route): Promise<Compartment> {
    const { confined, policy, network } = plan;
    // A folder that has been replaced since it was mounted is another folder.
    const inodes = confined?.view.layers.map(({ path }) => inspect(path)?.ino);
    const key = JSON.stringify([confined?.confiner.name, confined?.view, inodes, network, plan.rawSecrets]);
    const known = [...this.#compartments].find((each) => each.key === key);
    if (known) return known;

    // The one with the relay holds the loopback, so it stays for as long as any other is in use.
    for (const each of this.#compartments) {
      if (each.runner.isQuiet() && (each.route !== "relay" || !this.#isBusy)) this.#drop(each);
    }
    const isBubblewrap = confined?.confiner.name === "bubblewrap";
    const holder = [...this.#compartments].find(({ route }) => route === (network === "proxy" ? "relay" : "none"));
    const [member] =
      holder && isBubblewrap && network !== "open" ? descendantsOf(holder.runner.pid, ownProcesses()) : [];
    const folder = join(this.#host.config().paths.state, SANDBOX_FOLDER);
    const relay = isBubblewrap && network === "proxy" && !member ? await this.#network.openRelay(folder) : undefined;
    let route = given;
    if (member) route = { kind: "shared", withProcess: member.pid };
    else if (relay) route = { kind: "relay", socket: relay.socket };

    const call = (name: string): string => String((process.platform === "linux" && CALL_NUMBERS.get(name)) || 0);
    // Outside a user namespace, a limit on processes would count all of the user's.
    const program = [...perl, runnerScript, "--", call("prctl"), isBubblewrap ? call("prlimit64") : "0"];
    const runner = await startRunner({
      argv: [...(confined?.confiner.launcher(confined.view, policy, { ...route, lasts: true }) ?? []), ...program],
      cleansUp: isBubblewrap,
      onQuiet: () => this.#updateBusy(),
    });
    relay?.attach(runner.side);
    const compartment = { key, runner, route: route.kind, isTemporary: policy.isTemporary === true };
    this.#compartments.add(compartment);
    void runner.closed.then(() => this.#compartments.delete(compartment));
    return compartment;
  }

  #drop(compartment: Compartment): void {
    this.#compartments.delete(compartment);
    compartment.runner.close();
  }

  #updateBusy(): void {
    const isBusy = this.#directPids.size > 0 || [...this.#compartments].some(({ runner }) => !runner.isQuiet());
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
    const forwarded = await this.#network.forward(this.#ports("own"), (port) => this.#host.isReserved(port));
    const ports = [...forwarded, ...this.#ports("machine").map((port) => [port, port] as const)];
    return ports.map(([port, machinePort]) => ({ port, machinePort }));
  }

  /** The ports that its processes listen on, on its own loopback or on the machine's. */
  #ports(loopback: "own" | "machine"): number[] {
    const routes = loopback === "own" ? ["relay", "shared"] : ["open", "port"];
    const roots = [...this.#compartments].filter(({ route }) => routes.includes(route)).map(({ runner }) => runner.pid);
    if (loopback === "machine") roots.push(...this.#directPids.values());
    const all = roots.length > 0 ? ownProcesses() : [];
    const pids = roots.flatMap((root) => descendantsOf(root, all)).map(({ pid }) => pid);
    return portsOf(pids).filter((port) => port !== RELAY_PORT);
  }

  /** Ends the command that has the most, if the sandbox has too many processes or too much memory. */
  enforceLimits(all: ProcessInfo[]): void {
    const { maxProcesses, maxMemoryMb } = this.#host.config().tools.exec;
    const inRunners = [...this.#compartments].flatMap(({ runner }) => descendantsOf(runner.pid, all));
    const processesOf = ({ id }: Command): ProcessInfo[] =>
      this.#directPids.has(id) ? descendantsOf(this.#directPids.get(id) ?? -1, all) : processesOfCommand(id, inRunners);
    // The relay has two small processes for each connection, and the connections have a limit of their own.
    const everything = [
      ...inRunners.filter(({ name }) => name !== "nanobot-relay"),
      ...[...this.#directPids.values()].flatMap((pid) => descendantsOf(pid, all)),
    ];
    const count = (processes: ProcessInfo[]): number => processes.length;
    const quickMegabytes = everything.reduce((sum, { bytes }) => sum + bytes, 0) / 2 ** 20;
    const limits = [
      { total: count, most: maxProcesses, what: `${maxProcesses} processes (tools.exec.maxProcesses)` },
      // The quick figure counts shared memory several times. Only if that is too high is the exact one worked out.
      ...(quickMegabytes > maxMemoryMb
        ? [{ total: megabytesOf, most: maxMemoryMb, what: `${maxMemoryMb} MB of memory (tools.exec.maxMemoryMb)` }]
        : []),
    ];
    const passed = limits.find(({ most, total }) => total(everything) > most);
    this.#looksOverLimit = passed ? this.#looksOverLimit + 1 : 0;
    if (!passed) return;
    const reason = `the sandbox went over its limit of ${passed.what}`;
    const [worst] = this.running
      .map((command) => ({ command, total: passed.total(processesOf(command)) }))
      .toSorted((a, b) => b.total - a.total);
    // What multiplies faster than it can be killed, or belongs to no command, ends only with its whole compartment.
    const isOutOfHand = !worst || worst.total === 0 || this.#looksOverLimit > PATIENT_LOOKS;
    if (isOutOfHand) for (const each of this.#compartments) each.runner.close();
    for (const command of isOutOfHand ? this.running : [worst.command]) {
      if (command.end) this.remark(`What command ${command.id} had left running was ended, because ${reason}.`);
      void command.stop({ kind: "stopped", reason });
    }
  }

  /** Ends what was started with a right that the owner gave for one turn. */
  async endTemporary(): Promise<void> {
    const reason = "the owner had allowed what it uses for one turn only";
    const stopped = this.#temporary.splice(0).map((command) => {
      if (command.end && !command.isGone) {
        this.remark(`What command ${command.id} had left running was ended, because ${reason}.`);
      }
      return command.stop({ kind: "stopped", reason });
    });
    for (const each of this.#compartments) if (each.isTemporary) this.#drop(each);
    await Promise.all(stopped);
  }

  /** Ends every process. `reason` follows "because". */
  async close(reason: string): Promise<void> {
    this.#isClosed = true;
    this.questions.withdraw();
    this.#network.close();
    const stopped = this.running.map((command) => command.stop({ kind: "stopped", reason, withSandbox: true }));
    const runners = [...this.#compartments].map(({ runner }) => runner);
    for (const runner of runners) runner.close();
    await Promise.all([...stopped, ...runners.map(({ closed }) => closed)]);
    this.#updateBusy();
    await this.#afterwards;
  }
}
