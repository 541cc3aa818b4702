// The pieces of Markdown that the Office readers write. Nothing is escaped: the reader is a model, which would take a
// backslash for part of the text.

export function tableMarkdown(rows: string[][]): string {
  const width = rows.reduce((widest, row) => Math.max(widest, row.length), 0);
  const line = (cells: string[]): string => {
    const texts = Array.from({ length: width }, (_, column) => (cells[column] ?? "").trim());
    return `| ${texts.map((text) => text.replace(/\n+/g, "<br>").replaceAll("|", "\\|")).join(" | ")} |`;
  };
  const [head = [], ...body] = rows;
  return [head, Array.from({ length: width }, () => "---"), ...body].map(line).join("\n");
}

export function link(label: string, url: string | undefined): string {
  return url && url !== label.trim() ? `[${label}](${url})` : label;
}

/** Puts marks round a text, inside the spaces at its ends. */
export function enclose(text: string, open: string, close: string = open): string {
  const core = text.trim();
  return core ? text.replace(core, () => open + core + close) : text;
}

/** Something that is not plain text, as in `[image: a red bicycle]`. */
export function labelled(label: string, text: string | undefined): string {
  return text?.trim() ? `[${label}: ${text.trim()}]` : `[${label}]`;
}

export function byAuthor(what: string, author: string | undefined): string {
  return author?.trim() ? `${what} by ${author}` : what;
}
