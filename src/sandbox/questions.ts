// The questions that the proxy puts to the owner for one sandbox's commands. A command may make a hundred connections
// at once, or try a whole range of addresses, and the owner is to get one question at a time and none after a no.
import { requestKey, type AccessRequest, type Decision } from "./access.ts";
import type { Command } from "./processes/command.ts";

export type AskOwner = (request: AccessRequest, signal: AbortSignal) => Promise<Decision>;

const NOT_ASKED: Decision = { refusal: "The owner was not asked, since this command has been refused before." };

export class Questions {
  readonly #remark: (text: string) => void;
  readonly #withdrawn = new AbortController();
  #open = 0;
  #last: Promise<unknown> = Promise.resolve();
  readonly #lastOf = new WeakMap<Command, Promise<unknown>>();
  /** What was allowed for a command that had given up waiting by then. It is allowed for the next command instead. */
  #allowedTooLate = new Map<string, Promise<Decision>>();

  constructor(remark: (text: string) => void) {
    this.#remark = remark;
  }

  /** While one is open, a command's timeout stands still. */
  get isOpen(): boolean {
    return this.#open > 0;
  }

  /** Resolves when those that this command has caused have their answers. */
  answered(command: Command): Promise<unknown> {
    return this.#lastOf.get(command) ?? Promise.resolve();
  }

  /** An answer holds for all of that command's connections. */
  askerFor(command: Command, ask: AskOwner): (request: AccessRequest) => Promise<Decision> {
    const decisions = this.#allowedTooLate;
    this.#allowedTooLate = new Map();
    let wasRefused = false;

    const decide = async (request: AccessRequest): Promise<Decision> => {
      if (wasRefused) return NOT_ASKED;
      const decision = await ask(request, this.#withdrawn.signal);
      wasRefused = decision.refusal !== undefined;
      if (!wasRefused && command.isGone) {
        this.#allowedTooLate.set(requestKey(request), Promise.resolve(decision));
        this.#remark("The owner has allowed it now, but the command had given up waiting. Run it again.");
      }
      return decision;
    };
    return (request) => {
      const known = decisions.get(requestKey(request));
      if (known) return known;
      this.#open++;
      const decision = this.#last.then(() => decide(request)).finally(() => this.#open--);
      this.#last = decision.catch(() => {});
      this.#lastOf.set(command, this.#last);
      decisions.set(requestKey(request), decision);
      return decision;
    };
  }

  withdraw(): void {
    this.#withdrawn.abort();
  }
}
