// Asks the owner a question in a chat, and takes the answer: a pressed button, or a typed reply.
import { randomInt, randomUUID } from "node:crypto";
import { directAddress } from "../assistant/access/roles.ts";
import type { TypedAnswers } from "../assistant/queue/admission.ts";
import { conversationAt, type Address, type Input } from "../domain/channel.ts";
import {
  ANSWER_WORDS,
  parseTypedAnswer,
  type Answer,
  type Choice,
  type Question,
  type TypedAnswer,
} from "../domain/question.ts";
import type { Origin, Reply } from "../domain/work.ts";
import { DAY_MS, MINUTE_MS } from "../lib/durations.ts";
import { codeBlock } from "../lib/text/backticks.ts";

const WAIT_MS = 5 * MINUTE_MS;
const LONG_WAIT_MS = 7 * DAY_MS;

export const OWNER_ONLY = "Only the owner can answer this.";

const CODES = 10_000;

interface OpenQuestion {
  /** In its buttons, which work from any chat. */
  id: string;
  /** Such as `Q4821`. A typed answer must name it, because a bare "yes" may be meant for something else. */
  code: string;
  address: Address;
  choices: Choice[];
  decide(answer: Answer): void;
}

/** Where a question is asked, and for how long. */
interface AskOptions {
  address: Address;
  /** Sends to the chat at `address`. */
  post(reply: Reply): void;
  signal: AbortSignal;
  waitMs?: number;
  staysOpen?: boolean;
}

/** The questions that are open. No answer means no, and so does a restart. */
export interface Approvals extends TypedAnswers {
  ask(question: Question, options: AskOptions): Promise<Answer>;
  /** Takes the data of a button that an owner pressed, and returns what to show them. */
  press(data: string): string;
  /** The data of the buttons that can still be pressed. */
  openButtons(): string[];
}

export function createApprovals(): Approvals {
  const open = new Set<OpenQuestion>();
  // Codes count up, so that a late answer does not fit a newer question. The random start does the same across restarts.
  let asked = randomInt(CODES);
  return {
    ask: (question, { address, post, signal, waitMs = WAIT_MS, staysOpen }) =>
      new Promise((resolve) => {
        if (signal.aborted) return resolve("no");
        const { choices } = question;
        const code = `Q${String(asked++ % CODES).padStart(4, "0")}`;
        const waiting: OpenQuestion = { id: randomUUID(), code, address, choices, decide };
        post({
          kind: "notice",
          text: wording(question, code),
          buttons: choices.map(({ answer, label }) => ({ label, data: `${waiting.id}:${answer}` })),
        });
        const refuse = (): void => decide("no");
        const timer = setTimeout(refuse, staysOpen ? LONG_WAIT_MS : waitMs);
        if (staysOpen) timer.unref();
        signal.addEventListener("abort", refuse);
        open.add(waiting);

        function decide(answer: Answer): void {
          clearTimeout(timer);
          signal.removeEventListener("abort", refuse);
          open.delete(waiting);
          resolve(answer);
        }
      }),

    press(data) {
      const [id, pressed] = data.split(":");
      const question = [...open].find((each) => each.id === id);
      const choice = question?.choices.find(({ answer }) => answer === pressed);
      if (!question || !choice) return "This question is no longer open.";
      question.decide(choice.answer);
      return choice.confirmation;
    },

    openButtons: () => [...open].flatMap(({ id, choices }) => choices.map(({ answer }) => `${id}:${answer}`)),

    isAnswer: (input) => parseReply(input)?.code !== undefined,

    respond(origin, input) {
      const reply = parseReply(input);
      if (!reply) return undefined;
      const { word, code } = reply;
      if (!origin.byOwner) return code && OWNER_ONLY;
      const here = [...open].filter((question) => isAskedAt(question, origin));
      const question = here.find((each) => each.code === code);
      if (question) {
        const choice = question.choices.find(({ answer }) => ANSWER_WORDS[answer] === word);
        if (!choice) return `That is not an answer to this question. ${howToAnswer(question.choices, question.code)}`;
        question.decide(choice.answer);
        return choice.confirmation;
      }
      const answers = here.map((each) => `\`${word} ${each.code}\``).join(" or ");
      const hint = answers && `To answer a question, reply with its code: ${answers}.`;
      return [code && `No question ${code} is open in this conversation.`, hint].filter(Boolean).join(" ") || undefined;
    },
  };
}

/** The model's reason is in a block of its own, so that it cannot pass for our words. */
function wording({ text, detail, reason, choices }: Question, code: string): string {
  const lines = [text, detail && codeBlock(detail), reason && `The reason given:\n${codeBlock(reason)}`];
  return [...lines, howToAnswer(choices, code)].filter(Boolean).join("\n");
}

function howToAnswer(choices: Choice[], code: string): string {
  const ways = choices.map(({ answer, label }) => `\`${ANSWER_WORDS[answer]} ${code}\` (${label.toLowerCase()})`);
  return `Reply ${ways.slice(0, -1).join(", ")} or ${ways.at(-1)}.`;
}

/** Only a whole message counts, and only one in the sender's own words. */
function parseReply({ text, forwardedFrom, attachments }: Input): TypedAnswer | undefined {
  return forwardedFrom === undefined && attachments.length === 0 ? parseTypedAnswer(text) : undefined;
}

function isAskedAt(question: OpenQuestion, { address, sender }: Origin): boolean {
  // A job can ask an owner who has not written yet. Their direct chat then had only a provisional address.
  const places =
    address.group || address.thread ? [address] : [address, directAddress(address.channel, sender.id, undefined)];
  return places.some((place) => conversationAt(place) === conversationAt(question.address));
}
