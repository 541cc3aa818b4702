// What the user is sent at the end of a turn. That is the model's last text, but a model may also give part of its
// answer earlier, beside a tool call. Such text is kept, and remarks such as "Let me check" are not.
import { callsOf, textOf, type AnyMessage, type ToolCall } from "../../domain/messages.ts";

/** A sentence that says what the model is about to do, or only acknowledges the request. */
const ANNOUNCEMENT =
  /^(?:(?:ok(?:ay)?|sure|alright|great|good|perfect|got it|of course|now|next|first|then|and|also)\b[,!.\s]*)*(?:$|let(?: me|'s|’s)\b|i(?:'ll|’ll| will| need to| should|(?:'m|’m| am) (?:going to|now|\w+ing))\b|one (?:moment|sec)|\w+ing\b.{0,60}$)|^(?:好的?[，。！]?|现在|首先|接下来)?\s*(?:$|让我|我来|我先|我去|我帮你|我查|正在|请?稍等)/i;
/** Longer than this, text beside a lookup is more than a remark. */
const MAX_REMARK = 240;
/** With these a model only saves or sends, so what it says beside them is what it has already found out. */
const SAVING_TOOLS = new Set(["write_file", "edit_file", "cron", "message", "spawn"]);
const ABOUT_MEMORY = /\b(memory|user|heartbeat)\.md\b|\bmemory\b/i;

/** The parts of the answer that came before the turn's last message, unless `closing` says them again. */
export function textBesideCalls(turn: AnyMessage[], closing: string): string[] {
  const known = new Set(turn.filter(({ role }) => role === "user").flatMap((message) => numbersIn(textOf(message))));
  return turn.flatMap((message) => {
    const calls = callsOf(message);
    const said = calls.length > 0 ? textOf(message).trim() : "";
    const substance = withoutAnnouncements(said);
    if (!substance) return [];
    const inputs = JSON.stringify(calls.map(({ input }) => input));
    if (calls.some(({ name }) => name === "message") && repeats(inputs, substance)) return [];
    const isAnswer =
      calls.every(isBookkeeping) ||
      substance.length > MAX_REMARK ||
      numbersIn(substance).some((number) => !known.has(number));
    return isAnswer && !repeats(closing, substance) ? [said] : [];
  });
}

function isBookkeeping({ name, input }: ToolCall): boolean {
  return SAVING_TOOLS.has(name) || ABOUT_MEMORY.test(JSON.stringify(input));
}

function withoutAnnouncements(text: string): string {
  const sentences = text.split(/(?<=[.!?…:])\s+|(?<=[。！？：])|\n+/);
  return sentences
    .filter((sentence) => !ANNOUNCEMENT.test(sentence.trim()))
    .join(" ")
    .trim();
}

function numbersIn(text: string): string[] {
  return text.match(/\d+(?:[.,:]\d+)*/g) ?? [];
}

/** Whether `later` has every number of `earlier`, and most of its words. */
function repeats(later: string, earlier: string): boolean {
  const wordsIn = (text: string): string[] => text.toLowerCase().match(/\p{sc=Han}|\p{L}+/gu) ?? [];
  const [numbers, words] = [new Set(numbersIn(later)), new Set(wordsIn(later))];
  const missing = wordsIn(earlier).filter((word) => !words.has(word));
  return numbersIn(earlier).every((number) => numbers.has(number)) && missing.length <= wordsIn(earlier).length / 10;
}
