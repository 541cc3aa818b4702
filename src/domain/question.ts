// A question that only the owner may answer, such as whether a command may run or a folder may be opened.

/** `absent` means that nobody could be asked, as in a script. A question that runs out of time gets `no`. */
export type Answer = "once" | "always" | "no" | "absent";

/** One way of answering. */
export interface Choice {
  answer: Exclude<Answer, "absent">;
  /** The button's text, such as "Run once". */
  label: string;
  /** What the owner is told after choosing it. */
  confirmation: string;
}

/** Plain data, since it may cross the control socket. */
export interface Question {
  /** One sentence in our own words, such as "May I run this outside a sandbox?" */
  text: string;
  /** The command, path or preview that it is about. It is shown exactly as it is. */
  detail?: string;
  /** Why the model says that it is needed. */
  reason?: string;
  /** The last one is `no`. */
  choices: Choice[];
  /** Whether `--yes` answers it. That is so only for running commands on a machine that has no sandbox. */
  coveredByYes?: true;
}

export const REFUSE: Choice = { answer: "no", label: "No", confirmation: "Not allowed." };

export function isYes(answer: Answer): boolean {
  return answer === "once" || answer === "always";
}

/** What to type before a question's code. */
export const ANSWER_WORDS: Record<Choice["answer"], string> = { once: "yes", always: "always", no: "no" };

/** A word, and perhaps a code, with the quotes and punctuation that people type or copy round them. */
const TYPED_ANSWER = /^[`"'“]?([a-z]+?)[\s,:]*(q\d{4})?[`"'”]?[.!。]?$/;

/** As in `yes Q4821`. */
export interface TypedAnswer {
  word: string;
  code?: string;
}

/** Undefined unless the whole text is an answer. */
export function parseTypedAnswer(text: string): TypedAnswer | undefined {
  if (text.length > 40) return undefined;
  // NFKC turns the full-width letters and digits of East Asian keyboards into ordinary ones.
  const [, word = "", code] = TYPED_ANSWER.exec(text.normalize("NFKC").trim().toLowerCase()) ?? [];
  return Object.values(ANSWER_WORDS).includes(word) ? { word, code: code?.toUpperCase() } : undefined;
}

/** Asked before each command when commands have no sandbox. */
export function unconfinedCommandQuestion(command: string): Question {
  return {
    text: "May I run this outside a sandbox?",
    detail: command,
    choices: [
      { answer: "once", label: "Run once", confirmation: "Running it." },
      { answer: "always", label: "Allow for this conversation", confirmation: "Commands may run until /new." },
      { answer: "no", label: "Don't run", confirmation: "It will not run." },
    ],
    coveredByYes: true,
  };
}
