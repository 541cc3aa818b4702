// What Discord's apps show for a message's content. They parse it with rules that descend from simple-markdown: at
// each position the first rule that matches wins, and a style ends at the first closing mark, even one inside code.

type Rule = [pattern: RegExp, show: (match: RegExpExecArray) => string];

const inner = (match: RegExpExecArray) => read(match[1]!, false);

const INLINE: Rule[] = [
  [/^```(?:[\w+.#-]+?\n)?\n*([^]+?)\n*```/, (match) => match[1]!],
  [/^\\([^0-9A-Za-z\s])/, (match) => match[1]!],
  [/^https?:\/\/[^\s<]+[^<.,:;"')\]\s]/, (match) => match[0]],
  [/^\[((?:\\.|[^\\\]\n])*)\]\((https?:[^\s)]*)\)/, (match) => `${inner(match)} (${match[2]})`],
  [/^\*\*((?:\\[^]|[^\\])+?)\*\*(?!\*)/, inner],
  [/^\*(?=\S)((?:\*\*|\\[^]|[^*\\])+?)\*(?!\*)/, inner],
  [/^__((?:\\[^]|[^\\])+?)__(?!_)/, inner],
  [/^_((?:__|\\[^]|[^\\_])+?)_\b/, inner],
  [/^~~([^]+?)~~(?!_)/, inner],
  [/^\|\|([^]+?)\|\|/, () => "█"],
  [/^(`+)([^]*?[^`])\1(?!`)/, (match) => (match[1]!.length > 1 ? match[2]!.trim() : match[2]!)],
  [/^:(?:100|1234|a|b|x|smile):/, () => "🙂"],
  [/^[a-z\d]+(?:_[a-z\d]+)+|^[^]/i, (match) => match[0]],
];

function read(content: string, blocks: boolean): string {
  let shown = "";
  /** The number of the next item, while a numbered list is open. */
  let next: number | undefined;
  for (let at = 0; at < content.length;) {
    if (blocks && (at === 0 || content[at - 1] === "\n")) {
      const [start, indent, marker] = /^(?:> )?(?:#{1,3} |-# )?(?:( *)([*-]|\d+\.) +)?/.exec(content.slice(at))!;
      next = marker ? (next ?? (/\d/.test(marker) ? Number.parseInt(marker) : undefined)) : undefined;
      if (marker) shown += `${indent}${next === undefined ? "•" : `${next++}.`} `;
      at += start.length;
      if (at === content.length) break;
    }
    const rest = content.slice(at);
    const [pattern, show] = INLINE.find(([rule]) => rule.test(rest))!;
    const match = pattern.exec(rest)!;
    shown += show(match);
    at += match[0].length;
  }
  return shown;
}

export const shownByDiscord = (content: string): string => read(content, true);
