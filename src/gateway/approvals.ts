import { randomUUID } from "node:crypto";
import type { Approval } from "../assistant/assistant.ts";
import type { Reply } from "../domain/work.ts";
import { codeBlock } from "../lib/text/backticks.ts";

const WAIT_MS = 5 * 60_000;

const CHOICES: [Approval, label: string, confirmation: string][] = [
  ["once", "Run once", "Running it."],
  ["conversation", "Allow for this conversation", "Commands may run until /new."],
  ["no", "Don't run", "It will not run."],
];

/** Questions to the owner, as buttons. No answer means no, and so does a restart. */
export interface Approvals {
  ask(post: (reply: Reply) => void, command: string, signal: AbortSignal): Promise<Approval>;
  /** Takes the data of a button that an owner pressed, and returns what to show them. */
  press(data: string): string;
}

export function createApprovals(): Approvals {
  const waiting = new Map<string, (approval: Approval) => void>();
  return {
    ask: (post, command, signal) =>
      new Promise((resolve) => {
        const id = randomUUID();
        post({
          kind: "notice",
          text: `May I run this outside a sandbox?\n${codeBlock(command)}`,
          buttons: CHOICES.map(([choice, label]) => ({ label, data: `${id}:${choice}` })),
        });
        const decide = (approval: Approval): void => {
          clearTimeout(timer);
          signal.removeEventListener("abort", refuse);
          waiting.delete(id);
          resolve(approval);
        };
        const refuse = (): void => decide("no");
        const timer = setTimeout(refuse, WAIT_MS);
        signal.addEventListener("abort", refuse);
        waiting.set(id, decide);
      }),
    press(data) {
      const [id = "", pressed] = data.split(":");
      const decide = waiting.get(id);
      const choice = CHOICES.find(([name]) => name === pressed);
      if (!decide || !choice) return "This question is no longer open.";
      decide(choice[0]);
      return choice[2];
    },
  };
}
