// Recognises the heading under which people list what they have finished, in the languages that they write in.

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

/** Words that may stand beside it and change nothing, such as "tasks" or "already". */
const FILLER = [
  "tasks?|items?|jobs?|to ?dos?|already|recently|and",
  "的|任务|任務|事项|事項|项目|項目|工作|した|の|タスク|작업|항목|할 일",
  "aufgaben|bereits|t[âa]ches|déjà|tareas|tarefas|attività|compiti|taken|задачи|уже|завдання|zadania|görevler",
  "công việc|nhiệm vụ|tugas|sudah|المهام|مهام|משימות|कार्य",
].join("|");

const MAX_TITLE = 80;
const TITLE = new RegExp(`^((${FILLER}) ?)*(${FINISHED})( ?(${FINISHED}|${FILLER}))*$`, "u");

/** The whole title must say so: "Not done", "未完成" and "Complete the report" are no such headings. */
export function isFinishedHeading(title: string): boolean {
  const words = title
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\ufe0f/g, "")
    .match(/[\p{L}\p{M}]+/gu)
    ?.join(" ");
  return words !== undefined && words.length <= MAX_TITLE && TITLE.test(words);
}
