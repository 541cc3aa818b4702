// Separates what someone has just written from the history and the signature that their mail program added.

/** "On …, Anna wrote:", in the languages of common programs. It may be wrapped over two lines. */
const ATTRIBUTION =
  /(wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev|napisał|написал|пишет|写道|寫道|작성|<[^\s<>@]+@[^\s<>]+>).{0,120}[:：]$/i;
const ATTRIBUTION_START = /^(On|Am|Le|El|Em|Il|Op|Den|在)\s?.*\d/;
/** Programs that do not mark quoted lines put one of these above the history, or the headers of the earlier mail. */
const DIVIDER =
  /^-{2,} ?(Original( Message)?|Ursprüngliche Nachricht|Message d'origine|Mensaje original|原始邮件|回复的原邮件|Replied Message)\s?-{2,}$/i;
const FROM = /^[*| ]*(From|Von|De|Da|Van|От|发件人|寄件者|差出人)\s?[:：|]/i;
const SENT =
  /^[*| ]*(Sent|Date|Gesendet|Datum|Envoyé|Enviado( el)?|Inviato|Verzonden|Отправлено|发送时间|发送日期|日期|寄件日期|送信日時)\s?[:：|]/i;
const FORWARD =
  /^(> )?(-{2,} ?(Forwarded message|Weitergeleitete Nachricht|Message transféré|转发的?邮件(信息)?) ?-{2,}|Begin forwarded message:)$/i;
const SIGNATURE =
  /^(-- |Sent from my \w+( \w+)?\.?|Get Outlook for \w+.*|Sent (with|from) Proton Mail.*|Von meinem \w+ gesendet|发自我的\s?\S+)$/;
/** A longer line is not tested against the patterns above. */
const MAX_MARKER = 400;

export interface SplitBody {
  /** The sender's own words. */
  own: string;
  /** The history that they quote, or the mail that they forward. */
  rest: string;
  isForward: boolean;
}

const isQuoted = (line = ""): boolean => line.startsWith(">");
const unquoted = (lines: string[]): string =>
  lines
    .map((line) => line.replace(/^> ?/, ""))
    .join("\n")
    .trim();

/** `kind` is what the headers say. In a new mail, nothing is history. */
export function splitBody(body: string, kind: "new" | "reply" | "forward"): SplitBody {
  const lines = body.split(/\r?\n/);
  const markers = lines.map((line) => (line.length > MAX_MARKER ? "" : line.trim()));
  const startsHistory = (line: string, at: number): boolean =>
    DIVIDER.test(line) || (FROM.test(line) && markers.slice(at + 1, at + 5).some((next) => SENT.test(next)));

  const divider = kind === "new" ? -1 : markers.findIndex(startsHistory);
  // A marker of a forward that is quoted in a reply belongs to the history.
  const forward = markers.findIndex((line) => FORWARD.test(line) && !(kind === "reply" && isQuoted(line)));
  const isForward = kind === "forward" || (forward >= 0 && (divider < 0 || forward < divider));
  const end = Math.min(...[divider, forward, lines.length].filter((at) => at >= 0));
  const above = lines.slice(0, end);
  const { own, quoted } = kind === "new" ? { own: above, quoted: [] } : withoutQuotes(above, markers);
  // A forward in a form that is not known here is someone else's words as a whole.
  if (kind === "forward" && end === lines.length && quoted.length === 0) {
    return { own: "", rest: body.trim(), isForward };
  }
  return { own: withoutSignature(own), rest: unquoted([...quoted, ...lines.slice(end)]), isForward };
}

/** The lines that introduce the quote which starts at `at`: their start, or `at` if there are none. */
function attributionBefore(markers: string[], at: number): number {
  let last = at - 1;
  while (last >= 0 && markers[last] === "") last--;
  const [before = "", line = ""] = [markers[last - 1], markers[last]];
  const isWrapped =
    !ATTRIBUTION_START.test(line) && ATTRIBUTION_START.test(before) && ATTRIBUTION.test(`${before} ${line}`);
  return isWrapped ? last - 1 : ATTRIBUTION.test(line) ? last : at;
}

function withoutQuotes(lines: string[], markers: string[]): { own: string[]; quoted: string[] } {
  const blocks: { start: number; end: number }[] = [];
  for (const [at, line] of lines.entries()) {
    const open = blocks.at(-1);
    if (isQuoted(line) && open?.end === at) open.end++;
    else if (isQuoted(line)) blocks.push({ start: at, end: at + 1 });
  }
  // The history starts at the first quote that is introduced as one. A quote above that was pasted in on purpose.
  const introduced = blocks.findIndex(
    ({ start }) => attributionBefore(markers, start) < start || ATTRIBUTION.test(markers[start] ?? ""),
  );
  const history = blocks.slice(Math.max(introduced, 0));
  const [first] = history;
  if (!first) return { own: lines, quoted: [] };

  const own = lines.slice(0, attributionBefore(markers, first.start));
  const quoted: string[] = [];
  for (const [index, { start, end }] of history.entries()) {
    const block = lines.slice(start, end);
    const answer = lines.slice(end, history[index + 1]?.start);
    // Answers between quotes make no sense without the line that each of them answers.
    const answered =
      history.length > 1 && withoutSignature(answer) ? block.findLast((line) => /[^>\s]/.test(line)) : undefined;
    for (const line of block) quoted.push(line);
    for (const line of answered ? [answered, ...answer] : answer) own.push(line);
  }
  return { own, quoted };
}

function withoutSignature(lines: string[]): string {
  const start = lines.findIndex((line) => line === "-- ");
  const kept = start < 0 ? lines.slice() : lines.slice(0, start);
  const isFiller = (line: string): boolean => /^([_-]{8,})?$/.test(line.trim()) || SIGNATURE.test(line.trim());
  while (kept.length > 0 && isFiller(kept.at(-1) ?? "")) kept.pop();
  return kept.join("\n").trim();
}
