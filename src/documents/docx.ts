import mammoth from "mammoth";
import Turndown, { type Element } from "turndown";

export async function docxMarkdown(bytes: Uint8Array): Promise<string> {
  const { value: html } = await mammoth.convertToHtml(
    { buffer: Buffer.from(bytes) },
    {
      convertImage: mammoth.images.imgElement(() => Promise.resolve({ src: "" })),
      styleMap: ["p[style-name='Title'] => h1:fresh", "comment-reference => sup", ...LIST_STYLES],
      includeEmbeddedStyleMap: false,
    },
  );
  return toMarkdown(html) || "This document has no text.";
}

const LIST_STYLES = ["p[style-name='List Bullet'] => ul > li:fresh", "p[style-name='List Number'] => ol > li:fresh"];

function toMarkdown(html: string): string {
  const turndown = new Turndown({ headingStyle: "atx", bulletListMarker: "-", emDelimiter: "*" });
  // The reader is a model, which would take a backslash before each _ or * for part of the text.
  turndown.escape = (text) => text;
  turndown.addRule("image", {
    filter: ["img"],
    replacement: (_, image) => `[${["image", image.getAttribute("alt")].filter(Boolean).join(": ")}]`,
  });
  turndown.addRule("struck", { filter: ["s"], replacement: (content) => `~~${content}~~` });
  turndown.addRule("table", {
    filter: ["table"],
    replacement: (_, table) => `\n\n${tableMarkdown(table, turndown)}\n\n`,
  });
  return turndown.turndown(html);
}

/** A merged cell fills all its rows and columns, so that every value stays under its heading. */
function tableMarkdown(table: Element, turndown: Turndown): string {
  const rows = Array.from(table.children).flatMap((section) => Array.from(section.children));
  const grid = rows.map((): string[] => []);
  for (const [top, row] of rows.entries()) {
    let left = 0;
    for (const cell of Array.from(row.children)) {
      while (grid[top]?.[left] !== undefined) left++;
      const text = turndown.turndown(cell).replace(/\n+/g, "<br>").replaceAll("|", "\\|");
      for (const line of grid.slice(top, top + cell.rowSpan)) {
        for (let column = left; column < left + cell.colSpan; column++) line[column] = column === left ? text : "";
      }
    }
  }
  const [head = [], ...body] = grid;
  return [head, head.map(() => "---"), ...body].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
