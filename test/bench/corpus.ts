// Seeded inputs: prose, skills, Markdown and stored conversations.
import { text, type Message } from "../../src/domain/messages.ts";
import { saveConversation } from "../../src/store/conversations.ts";
import { openDatabase } from "../../src/store/database.ts";
import { appendMessage } from "../../src/store/messages.ts";
import { recordRequest } from "../../src/store/requests.ts";
import type { Home } from "../fakes/home.ts";

const COMMON = `the of and to a in for with from on file report data user project check create list update search
  weather invoice calendar email image table summary review deploy translate budget meeting note price travel`;
const SYLLABLES = "ba ce di fo gu ha je ki lo mu na pe ri so tu va wen xi yor zan".split(" ");
const coin = (number: number): string => (number ? coin(Math.floor(number / 20)) + SYLLABLES[number % 20] : "");
const VOCABULARY = [...COMMON.split(/\s+/), ...Array.from({ length: 30_000 }, (_, index) => coin(index + 20))];

export function seeded(seed: number) {
  let state = (Math.imul(seed, 0x9e3779b1) >>> 0) % 2_147_483_646 || 1;
  /** From 0 up to, but not including, 1. */
  const next = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  const below = (limit: number) => Math.floor(next() * limit);
  /** As in a real language, a word's frequency falls with its rank. */
  const word = () => VOCABULARY[Math.floor(VOCABULARY.length ** next()) - 1]!;
  function prose(length: number): string {
    let words = word();
    while (words.length < length) words += ` ${word()}`;
    return words;
  }
  return { below, word, prose, pick: <T>(items: readonly T[]) => items[below(items.length)]! };
}

export type Random = ReturnType<typeof seeded>;

/** Headings, emphasis, links, lists, code and tables, as a model writes them. */
export function markdown({ prose, word, pick }: Random, length: number): string {
  const blocks = [
    () => `## ${prose(25)}`,
    () =>
      `${prose(200)} **${word()}** and \`${word()}\`, see [${word()}](https://example.com/${word()}). ${prose(150)}.`,
    () => `- ${prose(60)}\n  - ${prose(50)}\n- ${prose(70)}`,
    () => `\`\`\`sh\necho ${prose(50)}\necho ${prose(40)}\n\`\`\``,
    () => `| ${word()} | ${word()} |\n| --- | --- |\n| ${prose(20)} | ${prose(20)} |\n| ${prose(20)} | ${prose(20)} |`,
  ];
  let all = "";
  while (all.length < length) all += `${pick(blocks)()}\n\n`;
  return all;
}

/** Descriptions of about 230 characters and bodies of about 5 KB. */
export function writeSkills(home: Home, count: number): void {
  const random = seeded(count);
  for (let index = 0; index < count; index++) {
    const name = `${random.word()}-${random.word()}-${index}`;
    const description = `${random.prose(120)}. Use when the user asks about ${random.prose(70)}.`;
    home.skill(name, `---\nname: ${name}\ndescription: ${description}\n---\n\n${markdown(random, 4700)}`);
  }
}

/** A message of a chat: short from the user, longer from the assistant. */
export const remark = (random: Random, index: number) =>
  index % 2
    ? { role: "assistant" as const, words: random.prose(320) }
    : { role: "user" as const, words: random.prose(80) };

export interface History {
  conversations: string[];
  /** In each conversation. */
  messages: number;
  /** How many of the latest the model is still shown, behind a recap. Default all. */
  window?: number;
}

/** Fills the store through its own functions, as months of use would have. */
export function writeHistory(home: Home, { conversations, messages, window = messages }: History): void {
  const random = seeded(messages);
  const db = openDatabase(home.path(".nanobot/config.db"));
  const usage = { input: 30, output: 80, cacheRead: 9000, cacheWrite: 100 };
  const audience = "private";
  const fill = (id: string) => {
    saveConversation(db, { id, audience, state: { opened: 0, start: 0 } });
    let turn: number | undefined;
    for (let index = 0; index < messages; index++) {
      const { role, words } = remark(random, index);
      const message: Message = { role, content: [text(words)] };
      const at = Date.now() - (messages - index) * 60_000;
      const stored = appendMessage(db, {
        conversation: id,
        audience,
        turn: role === "user" ? undefined : turn,
        at,
        message,
      });
      turn = stored.turn;
      if (role === "assistant") {
        recordRequest(db, {
          conversation: id,
          turn,
          byGuest: false,
          model: "claude",
          usage,
          dollars: 0.004,
          estimated: false,
          ms: 900,
        });
      }
      if (index === 0 || index !== messages - window) continue;
      const summary = random.prose(6000);
      saveConversation(db, {
        id,
        audience,
        state: { opened: 0, start: stored.id, recap: { summary, said: [], text: summary } },
      });
    }
  };
  db.transaction(() => conversations.forEach(fill));
  db.close();
}

/** The names of that many Telegram conversations which no scenario talks in. */
export const otherChats = (count: number) => Array.from({ length: count }, (_, index) => `telegram:${900_000 + index}`);
