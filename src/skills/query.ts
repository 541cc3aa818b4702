// Turns a request into the keywords that skills are scored by.
import { terms, weightOf } from "../lib/text/terms.ts";
import { isFiller, topicsOf } from "./topics.ts";

/** One word of a request. It counts once, in whichever language a skill has it. */
export interface Keyword {
  /** As it was typed. */
  word: string;
  /**
   * `piece`: one or two characters of a script without spaces. `filler`: common in requests on any subject. `topic`:
   * not said, but hinted at by the word.
   */
  kind: "word" | "piece" | "filler" | "topic";
  weight: number;
  /** The terms that stand for it in a skill, each with how much one mention counts. */
  forms: Map<string, number>;
}

const FILLER_WEIGHT = 0.5;
const TOPIC_WEIGHT = 0.7;
/** Both ends of a long message are read, since the question about pasted text comes before it or after it. */
const END = { characters: 2000, keywords: 48 };
const MAX_TOPICS = 16;
const CHINESE = /([\u3400-\u9fff]+)/;
/** What lies between spaces and the usual punctuation. */
const WORD = /[^\s!-/:-@[-`{-~\u2010-\u2027\u3000-\u3004\u3008-\u3011！（），：；？]+/g;

type Glossary = typeof import("./glossary.ts");

/** With `alsoInChinese`, English words get their Chinese forms. Chinese words always get their English ones. */
export async function keywordsOf(request: string, alsoInChinese: boolean): Promise<Keyword[]> {
  const [opening, ending] = [request.slice(0, END.characters), request.slice(-END.characters)];
  const glossary = alsoInChinese || CHINESE.test(opening + ending) ? await import("./glossary.ts") : undefined;
  const first = distinct(keywordsIn(opening, glossary));
  const last = distinct(keywordsIn(ending, glossary).toReversed());
  const said = distinct([...first.slice(0, END.keywords), ...last.slice(0, END.keywords)]);
  return [...said, ...distinct(topicsHintedAt(said)).slice(0, MAX_TOPICS)];
}

function distinct(keywords: Keyword[]): Keyword[] {
  return [...new Map(keywords.map((keyword) => [keyword.forms.keys().next().value, keyword])).values()];
}

function keywordsIn(text: string, glossary: Glossary | undefined): Keyword[] {
  const runs = (text.match(WORD) ?? []).flatMap((word) => word.split(CHINESE));
  return runs.flatMap((run) => {
    const pieces = glossary && CHINESE.test(run) ? glossary.splitChinese(run) : [{ word: run, english: [] }];
    return pieces.flatMap(({ word, english }) => {
      if (english.length > 0) return wholeWord(word, english, [word]);
      return terms(word).map((term): Keyword => {
        const weight = weightOf(term);
        if (weight < 1) return { word: term, kind: "piece", weight, forms: new Map([[term, 1]]) };
        return wholeWord(word, [term], glossary?.chineseFor(term) ?? []);
      });
    });
  });
}

function wholeWord(word: string, ownTerms: string[], chineseWords: string[]): Keyword {
  const forms = new Map(ownTerms.map((term) => [term, 1]));
  // The index holds a Chinese word as its pairs of characters, which share one mention between them.
  for (const chinese of chineseWords) {
    const pairs = chinese.length === 1 ? [chinese] : terms(chinese).filter((term) => term.length === 2);
    for (const pair of pairs) forms.set(pair, 1 / pairs.length);
  }
  return ownTerms.every(isFiller)
    ? { word, kind: "filler", weight: FILLER_WEIGHT, forms }
    : { word, kind: "word", weight: 1, forms };
}

function topicsHintedAt(said: Keyword[]): Keyword[] {
  const saidTerms = new Set(said.flatMap(({ forms }) => [...forms.keys()]));
  return said.flatMap(({ word, forms }) =>
    [...forms.keys()]
      .flatMap(topicsOf)
      .filter((topic) => !topic.some((term) => saidTerms.has(term)))
      .map((topic) => ({ word, kind: "topic", weight: TOPIC_WEIGHT, forms: new Map(topic.map((term) => [term, 1])) })),
  );
}
