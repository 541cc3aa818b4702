// Reads HEARTBEAT.md, and leaves out what is not an open task: comments, ticked items, and sections with a heading such
// as "Done" in any of many languages.
const HEADING = /^ {0,3}(#{2,6}|#(?=\s|$))\s*(.*)/;
/** A line that people use as a heading, although Markdown does not take it for one. */
const LABEL = /^([#＃]+\s*\S.*|(\*\*|__).+(\*\*|__)[:：]?|【.+】|[^-*+•\d\s].*[:：])$/;
const LABEL_LEVEL = 7;
const UNDERLINE = /^ {0,3}(=+|-{2,})$/;
/** A list item that is ticked, struck through or cancelled. */
const TICKED = /^(\s*)(?:[-*+•]|\d+[.)])? ?(?:[[［【][x✓✔√✅-]\ufe0f?[\]］】](?!\()|[✅✓✔☑]|~~[^~]+~~$)/iu;
/** The lines with which Python nanobot's templates explain themselves. */
const PREAMBLE = /^\s*(this file is checked |add tasks below |if this file has no tasks )/i;

export function withoutComments(text: string): string {
  const pieces = text.split("-->");
  const last = pieces.pop() ?? "";
  return pieces.map((piece) => (piece.includes("<!--") ? piece.split("<!--", 1)[0] : `${piece}-->`)).join("") + last;
}

/** What is left to do in HEARTBEAT.md, under its headings. Empty when nothing is. */
export function tasksIn(markdown: string): string {
  const lines = withoutComments(markdown)
    .replace(/\p{Zs}/gu, " ")
    .split("\n")
    .map((line) => line.trimEnd());
  const kept: string[] = [];
  let [hasTask, fenced] = [false, false];
  /**
   * The heading level of the finished section, and the indent of the ticked item, that the current line is in. Infinity
   * means that it is in none.
   */
  let [finished, ticked] = [Infinity, Infinity];
  for (const [index, line] of lines.entries()) {
    const heading = fenced ? undefined : headingOf(line, lines[index + 1] ?? "");
    if (finished === LABEL_LEVEL && !fenced && LABEL.test(line)) finished = Infinity;
    if (heading && heading.level <= finished) finished = isFinishedHeading(heading.title) ? heading.level : Infinity;
    if (!fenced && line && line.search(/\S/) <= ticked) ticked = TICKED.exec(line)?.[1]?.length ?? Infinity;
    if (/^\s*(```|~~~)[^`]*$/.test(line)) fenced = !fenced;
    if (finished < Infinity || ticked < Infinity || PREAMBLE.test(line)) continue;
    hasTask ||= !heading && /\p{L}/u.test(line);
    if (line || kept.at(-1)) kept.push(line);
  }
  return hasTask ? kept.join("\n").trim() : "";
}

function headingOf(line: string, next: string): { level: number; title: string } | undefined {
  const [, marks, title = ""] = HEADING.exec(line) ?? [];
  if (marks) return { level: marks.length, title };
  // A task with a horizontal rule below it looks like an underlined heading, so only known titles count as one.
  const isTitle = isFinishedHeading(line) || /^(heartbeat|active|tasks| )+$/i.test(line);
  if (UNDERLINE.test(next) && isTitle) {
    return { level: next.includes("=") ? 1 : 2, title: line };
  }
  // `#Done`, `**Done**` or `Done:`. What follows is skipped only up to the next heading or label of any kind.
  if (LABEL.test(line) && isFinishedHeading(line)) return { level: LABEL_LEVEL, title: line };
  return undefined;
}

const FINISHED = [
  "complete|completed|done|finished|archive|archived|closed|resolved|cancelled|canceled",
  "已完成|完成|已办|已辦|已办结|已完结|已完結|已结束|已結束|已处理|已處理|已取消|已归档|已歸檔|归档|歸檔|存档|存檔",
  "完了|完了済み?|済み?|終了|対応済み?|アーカイブ",
  "완료|완료됨|완료된|보관됨",
  "erledigte?s?|abgeschlossene?|fertige?|archiv|archiviert",
  "termin[ée]e?s?|faite?s?|achev[ée]e?s?|archiv[ée]e?s",
  "(complet|termin|finaliz|archiv|arquiv|realiz)ad[ao]s?|hech[ao]s?|conclu[íi]d[ao]s?|feit[ao]s?",
  "(completat|fatt|archiviat)[aeio]",
  "voltooid|voltooide|afgerond|afgeronde|klaar|gedaan|klart?|färdigt|ferdig|færdig|valmis|valmiit",
  "(выполнен|завершен|завершён|сделан)(о|ы|ные|ное)|готово|архив|(викона|заверше|зробле)(но|ні)|архів",
  "zrobione|ukończone|zakończone|wykonane|hotovo|dokončeno|tamamlandı|tamamlanan(lar)?|bitti",
  "(đã )?(hoàn thành|xong)|selesai|เสร็จแล้ว|เสร็จสิ้น|पूर्ण|पूरा हुआ|(ال)?مكتملة?|(ال)?منجزة?|انجام شده|הושלמו?|בוצעו?",
].join("|");

/** Words that may stand beside a word for "finished" without changing its meaning, such as "tasks" or "already". */
const FILLER = [
  "tasks?|items?|jobs?|to ?dos?|already|recently|and",
  "的|任务|任務|事项|事項|项目|項目|工作|した|の|タスク|작업|항목|할 일",
  "aufgaben|bereits|t[âa]ches|déjà|tareas|tarefas|attività|compiti|taken|задачи|уже|завдання|zadania|görevler",
  "công việc|nhiệm vụ|tugas|sudah|المهام|مهام|משימות|कार्य",
].join("|");

const MAX_TITLE = 80;
const TITLE = new RegExp(`^((${FILLER}) ?)*(${FINISHED})( ?(${FINISHED}|${FILLER}))*$`, "u");

/** Whether the whole title means "finished". "Not done", "未完成" and "Complete the report" do not. */
function isFinishedHeading(title: string): boolean {
  const words = title
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\ufe0f/g, "")
    .match(/[\p{L}\p{M}]+/gu)
    ?.join(" ");
  return words !== undefined && words.length <= MAX_TITLE && TITLE.test(words);
}
