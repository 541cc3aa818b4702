// Reads and writes ranges of numbers, such as the pages "1-3,7".

/** Ascending numbers as people write them: 1, 2, 3 and 7 give "1-3,7". */
export function formatRanges(numbers: number[], label: (number: number) => string = String): string {
  const ranges: [first: number, last: number][] = [];
  for (const number of numbers) {
    const range = ranges.at(-1);
    if (range?.[1] === number - 1) range[1] = number;
    else ranges.push([number, number]);
  }
  return ranges.map(([first, last]) => (first === last ? label(first) : `${label(first)}-${label(last)}`)).join(",");
}

/** The page numbers that a text such as "1-3,7" or "5-" names, in ascending order. A range may run past the end. */
export function parsePages(text: string, pageCount: number): number[] {
  const pages = new Set<number>();
  for (const range of text.split(",")) {
    const [, from, dash, to] = /^\s*(\d+)\s*(?:([-–])\s*(\d*)\s*)?$/.exec(range) ?? [];
    const first = Number(from);
    const last = dash ? Number(to || Infinity) : first;
    if (!(first >= 1 && last >= first)) throw new Error(`"${text}" names no pages. Write them as in "3" or "5-8"`);
    if (first > pageCount) throw new Error(`there is no page ${first}: the last is ${pageCount}`);
    for (let page = first; page <= Math.min(last, pageCount); page++) pages.add(page);
  }
  return [...pages].toSorted((a, b) => a - b);
}
