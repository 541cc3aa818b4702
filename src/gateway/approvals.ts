// Asks the owner in a chat whether a command may run, and takes the answer: a pressed button, or a typed reply.
import { randomInt, randomUUID } from "node:crypto";
import { directAddress } from "../assistant/access/roles.ts";
import type { Approval } from "../assistant/assistant.ts";
import type { TypedAnswers } from "../assistant/queue/admission.ts";
import { conversationAt, type Address, type Input } from "../domain/channel.ts";
import type { Origin, Reply } from "../domain/work.ts";
import { codeBlock } from "../lib/text/backticks.ts";

const WAIT_MS = 5 * 60_000;

export const OWNER_ONLY = "Only the owner can answer this.";

interface Choice {
  approval: Approval;
  button: string;
  /** What to type before the question's code, and what that does. */
  word: string;
  meaning: string;
  confirmation: string;
}

const CHOICES: Choice[] = [
  { approval: "once", button: "Run once", word: "yes", meaning: "to run it once", confirmation: "Running it." },
  {
    approval: "conversation",
    button: "Allow for this conversation",
    word: "always",
    meaning: "to allow commands until /new",
    confirmation: "Commands may run until /new.",
  },
  { approval: "no", button: "Don't run", word: "no", meaning: "to refuse", confirmation: "It will not run." },
];

/** A word, and perhaps a code, with the quotes and punctuation that people type or copy round them. */
const TYPED_REPLY = /^[`"'“]?([a-z]+?)[\s,:]*(q\d{4})?[`"'”]?[.!。]?$/;
const CODES = 10_000;

interface Question {
  /** In its buttons, which work from any chat. */
  id: string;
  /** Such as `Q4821`. A typed answer must name it, because a bare "yes" may be meant for something else. */
  code: string;
  address: Address;
  decide(approval: Approval): void;
}

/** The questions that are open. No answer means no, and so does a restart. */
export interface Approvals extends TypedAnswers {
  /** `post` sends the question to the chat at `address`. */
  ask(address: Address, post: (reply: Reply) => void, command: string, signal: AbortSignal): Promise<Approval>;
  /** Takes the data of a button that an owner pressed, and returns what to show them. */
  press(data: string): string;
}

export function createApprovals(): Approvals {
  const open = new Set<Question>();
  // Codes count up, so that a late answer does not fit a newer question. The random start does the same across restarts.
  let asked = randomInt(CODES);
  return {
    ask: (address, post, command, signal) =>
      new Promise((resolve) => {
        if (signal.aborted) return resolve("no");
        const code = `Q${String(asked++ % CODES).padStart(4, "0")}`;
        const question: Question = { id: randomUUID(), code, address, decide };
        post({
          kind: "notice",
          text: `May I run this outside a sandbox?\n${codeBlock(command)}\n${howToAnswer(code)}`,
          buttons: CHOICES.map(({ approval, button }) => ({ label: button, data: `${question.id}:${approval}` })),
        });
        const refuse = (): void => decide("no");
        const timer = setTimeout(refuse, WAIT_MS);
        signal.addEventListener("abort", refuse);
        open.add(question);

        function decide(approval: Approval): void {
          clearTimeout(timer);
          signal.removeEventListener("abort", refuse);
          open.delete(question);
          resolve(approval);
        }
      }),

    press(data) {
      const [id, pressed] = data.split(":");
      const question = [...open].find((each) => each.id === id);
      const choice = CHOICES.find(({ approval }) => approval === pressed);
      if (!question || !choice) return "This question is no longer open.";
      question.decide(choice.approval);
      return choice.confirmation;
    },

    isAnswer: (input) => parseReply(input)?.code !== undefined,

    respond(origin, input) {
      const reply = parseReply(input);
      if (!reply) return undefined;
      const { choice, code } = reply;
      if (!origin.byOwner) return code && OWNER_ONLY;
      const here = [...open].filter((question) => isAskedAt(question, origin));
      const question = here.find((each) => each.code === code);
      if (question) {
        question.decide(choice.approval);
        return choice.confirmation;
      }
      const answers = here.map((each) => `\`${choice.word} ${each.code}\``).join(" or ");
      const hint = answers && `To answer about a command, reply with the code of its question: ${answers}.`;
      return [code && `No question ${code} is open in this conversation.`, hint].filter(Boolean).join(" ") || undefined;
    },
  };
}

function howToAnswer(code: string): string {
  return `Reply ${CHOICES.map(({ word, meaning }) => `\`${word} ${code}\` ${meaning}`).join(", ")}.`;
}

/** Only a whole message counts, and only one in the sender's own words. */
function parseReply({ text, forwardedFrom, attachments }: Input): { choice: Choice; code?: string } | undefined {
  if (forwardedFrom !== undefined || attachments.length > 0 || text.length > 40) return undefined;
  // NFKC turns the full-width letters and digits of East Asian keyboards into ordinary ones.
  const [, typed, code] = TYPED_REPLY.exec(text.normalize("NFKC").trim().toLowerCase()) ?? [];
  const choice = CHOICES.find(({ word }) => word === typed);
  return choice && { choice, code: code?.toUpperCase() };
}

function isAskedAt(question: Question, { address, sender }: Origin): boolean {
  // A job can ask an owner who has not written yet. Their direct chat then had only a provisional address.
  const places =
    address.group || address.thread ? [address] : [address, directAddress(address.channel, sender.id, undefined)];
  return places.some((place) => conversationAt(place) === conversationAt(question.address));
}
