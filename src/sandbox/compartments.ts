// A sandbox is made of compartments. Each is one runner, started under bubblewrap or another confiner.
//
// What a running process can see cannot be changed. So each compartment has one view of the files. Usually there is one.
// Another is added when the view changes while something still runs, and for commands that hold a raw secret, whose
// processes the others must not see. All of them share one loopback.
import type { NetworkRoute } from "./confine/confiner.ts";
import { CALL_NUMBERS } from "./confine/system-calls.ts";
import { inspect } from "./disk.ts";
import runnerScript from "./inside/runner.pl";
import type { Relay } from "./network/relay.ts";
import type { CommandPlan } from "./plan.ts";
import { startRunner, type Runner } from "./processes/runner.ts";
import { descendantsOf, ownProcesses, type ProcessInfo } from "./processes/table.ts";

interface Compartment {
  /** The same for all commands that may share it. */
  key: string;
  runner: Runner;
  route: NetworkRoute["kind"];
  /** It has a right that lasts only for the turn. */
  isTemporary: boolean;
}

export interface CompartmentHost {
  openRelay(): Promise<Relay>;
  /** Called when a compartment has no process left. */
  onQuiet(): void;
}

export class Compartments {
  readonly #host: CompartmentHost;
  readonly #all = new Set<Compartment>();

  constructor(host: CompartmentHost) {
    this.#host = host;
  }

  get isBusy(): boolean {
    return [...this.#all].some(({ runner }) => !runner.isQuiet());
  }

  /** Starts one if none fits. `route` is the one that the command has unless it gets a loopback of its own. */
  async runnerFor(plan: CommandPlan, perl: string[], route: NetworkRoute): Promise<Runner> {
    const { confined, policy, network } = plan;
    // A folder that has been replaced since it was mounted is another folder.
    const inodes = confined?.view.layers.map(({ path }) => inspect(path)?.ino);
    const key = JSON.stringify([confined?.confiner.name, confined?.view, inodes, network, plan.rawSecrets]);
    const known = [...this.#all].find((each) => each.key === key);
    if (known) return known.runner;

    // The one with the relay holds the loopback, so it stays for as long as any other is in use.
    const { isBusy } = this;
    void this.close((each) => each.runner.isQuiet() && (each.route !== "relay" || !isBusy));
    const isBubblewrap = confined?.confiner.name === "bubblewrap";
    const own = isBubblewrap && network !== "open" ? await this.#ownLoopback(network) : { route };

    const call = (name: string): string => String((process.platform === "linux" && CALL_NUMBERS.get(name)) || 0);
    // Outside a user namespace, a limit on processes would count all of the user's.
    const program = [...perl, runnerScript, "--", call("prctl"), isBubblewrap ? call("prlimit64") : "0"];
    const runner = await startRunner({
      argv: [...(confined?.confiner.launcher(confined.view, policy, { ...own.route, lasts: true }) ?? []), ...program],
      cleansUp: isBubblewrap,
      onQuiet: () => this.#host.onQuiet(),
    });
    own.relay?.attach(runner.side);
    const compartment = { key, runner, route: own.route.kind, isTemporary: policy.isTemporary === true };
    this.#all.add(compartment);
    void runner.closed.then(() => this.#all.delete(compartment));
    return runner;
  }

  /** The loopback of the compartment that has one already, or else a new one. */
  async #ownLoopback(network: "proxy" | "none"): Promise<{ route: NetworkRoute; relay?: Relay }> {
    const holder = [...this.#all].find(({ route }) => route === (network === "proxy" ? "relay" : "none"));
    const [member] = holder ? descendantsOf(holder.runner.pid, ownProcesses()) : [];
    if (member) return { route: { kind: "shared", withProcess: member.pid } };
    if (network === "none") return { route: { kind: "none" } };
    const relay = await this.#host.openRelay();
    return { route: { kind: "relay", socket: relay.socket }, relay };
  }

  /** Of `all`, the processes that commands have started: on the sandbox's own loopback, on the machine's, or anywhere. */
  processes(all: ProcessInfo[], loopback?: "own" | "machine"): ProcessInfo[] {
    const routes = { own: ["relay", "shared"], machine: ["open", "port"] };
    return [...this.#all]
      .filter(({ route }) => !loopback || routes[loopback].includes(route))
      .flatMap(({ runner }) => runner.processes(all));
  }

  /** Ends those that are `chosen`, with all that runs in them. */
  async close(chosen: (compartment: Compartment) => boolean = () => true): Promise<void> {
    const closing = [...this.#all].filter(chosen);
    for (const compartment of closing) {
      this.#all.delete(compartment);
      compartment.runner.close();
    }
    await Promise.all(closing.map(({ runner }) => runner.closed));
  }
}
