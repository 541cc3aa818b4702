// Measures how much of LoCoMo's evidence the recall tool returns within 4,000 characters, for each question as typed.
// Usage: node scripts/run.mjs test/bench/recall.ts FILE [--embeddings URL --model NAME]
// FILE is a list of conversations in the form of locomo10.json, from https://github.com/snap-research/locomo.
import { readFileSync } from "node:fs";
import { text } from "../../src/domain/messages.ts";
import { oneLine } from "../../src/lib/text/clip.ts";
import { saveConversation } from "../../src/store/conversations.ts";
import { appendMessage } from "../../src/store/messages.ts";
import { percent, searchOptions, withSearchBench } from "./search-bench.ts";

const CHARACTERS = 4000;
/** The questions of this category have no answer in the conversation. */
const ADVERSARIAL = 5;

const { input, ...options } = searchOptions("test/bench/recall.ts FILE");
const samples = JSON.parse(readFileSync(input, "utf8"));

for (const withNames of [false, true]) {
  const results: { found: number; wanted: number }[] = [];
  for (const { conversation, qa } of samples) {
    await withSearchBench(options, async (assistant) => {
      const said = store(assistant.db, conversation, withNames);
      await (await assistant.meaning)?.index();
      const recall = assistant.tools.find(({ spec }) => spec.name === "recall");
      const origin = { conversation: "cli:direct", audience: "private", byOwner: true };
      const context = { policy: { audience: "private" }, work: { kind: "message", origin }, maxChars: 16_000 };
      for (const { question, evidence, category } of qa) {
        const wanted = evidence.flatMap((ids) => ids.match(/D\d+:\d+/g) ?? []).flatMap((id) => said.get(id) ?? []);
        if (category === ADVERSARIAL || wanted.length === 0) continue;
        const result = await recall.run({ query: question }, context, new AbortController().signal);
        const found = wanted.filter((words) => result.slice(0, CHARACTERS).includes(words));
        results.push({ found: found.length, wanted: wanted.length });
      }
    });
  }
  const sum = (value) => results.reduce((total, result) => total + value(result), 0);
  console.log(
    `${withNames ? "With" : "Without"} the speakers' names: ` +
      `${percent(sum(({ found, wanted }) => found / wanted) / results.length)} for the average of ${results.length} questions, ` +
      `${percent(sum(({ found }) => found) / sum(({ wanted }) => wanted))} of all evidence messages`,
  );
}

/** Stores each session as a conversation, with the first speaker as the user. Returns the messages' words by their ids. */
function store(db, conversation, withNames: boolean): Map<string, string> {
  const said = new Map<string, string>();
  for (let session = 1; conversation[`session_${session}`]; session++) {
    const [time, day] = conversation[`session_${session}_date_time`].split(" on ");
    const id = `cli:session-${session}`;
    saveConversation(db, { id, audience: "private", state: { opened: 0, start: 0 } });
    for (const { speaker, dia_id, text: words } of conversation[`session_${session}`]) {
      const role = speaker === conversation.speaker_a ? "user" : "assistant";
      const message = { role, content: [text(withNames ? `${speaker}: ${words}` : words)] };
      appendMessage(db, { conversation: id, audience: "private", at: Date.parse(`${day} ${time}`), message });
      said.set(dia_id, oneLine(words));
    }
  }
  return said;
}
