// Reduces a word to a form that its inflections share, so that "bought" finds "buy".
import { stemmer } from "stemmer";

/** Each English word with the forms that no rule gives. Forms that are mostly other words, such as "bit", are left out. */
const IRREGULAR = `bad worse worst,become became,begin began begun,bend bent,bite bitten,bleed bled,blow blew blown,
  break broke broken,bring brought,build built,burn burnt,buy bought,catch caught,child children,choose chose chosen,
  come came,deal dealt,die died dying,dig dug,draw drew drawn,dream dreamt,drink drank drunk,drive drove driven,
  eat ate eaten,fall fell fallen,feed fed,feel felt,fight fought,find found,flee fled,fly flew flown flies,foot feet,
  forbid forbade forbidden,forget forgot forgotten,forgive forgave forgiven,freeze froze frozen,get got gotten,
  give gave given,go went gone goes,grow grew grown,half halves,hang hung,hear heard,hide hid hidden,hold held,
  keep kept,knife knives,know knew known,lead led,learn learnt,leave left,lend lent,lose lost,make made,man men,
  mean meant,meet met,mouse mice,overcome overcame,pay paid,person people,rebuild rebuilt,rewrite rewrote rewritten,
  ride rode ridden,ring rang rung,rise risen,run ran,say said,see saw seen,seek sought,sell sold,send sent,
  shake shook shaken,shelf shelves,shoot shot,show shown,shrink shrank shrunk,sing sang sung,sink sank sunk,sit sat,
  sleep slept,speak spoke spoken,spend spent,stand stood,steal stole stolen,stick stuck,strike struck,
  swear swore sworn,sweep swept,swim swam swum,take took taken,teach taught,tear tore torn,tell told,think thought,
  throw threw thrown,tooth teeth,try tried tries,understand understood,wake woke woken,wear wore worn,wife wives,
  win won,withdraw withdrew withdrawn,woman women,write wrote written`;

const BASE_FORMS = new Map(
  IRREGULAR.split(",").flatMap((entry) => {
    const [base = "", ...forms] = entry.trim().split(" ");
    return forms.map((form) => [form, base]);
  }),
);

/** The commonest affixes of other scripts. Each pattern leaves at least three letters. */
const AFFIXES = [
  // Cyrillic and Greek: the endings of case and number.
  /(?<=[а-яіє]{3})(ами|ями|ого|его|ому|ему|ыми|ими|[ое][вм]|[ая][мх]|[ыи][мх]|[аеиоуыьюяіє]{1,2})$/,
  /(?<=[α-ω]{3})[αεηιουω]{1,2}[σν]?$/,
  // Arabic: the article, with a preposition or "and" before it.
  /^([وبكف]?ال|لل)(?=.{3})/,
];

/** `word` is in lower case, without accents. */
export function stem(word: string): string {
  if (word < "\u0370") return stemmer(BASE_FORMS.get(word) ?? word);
  return AFFIXES.reduce((rest, affix) => rest.replace(affix, ""), word.replaceAll("ς", "σ"));
}
