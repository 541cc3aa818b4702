// Extracts the main content of a web page as Markdown.
import { Defuddle } from "defuddle/node";
import { parsePage } from "./page.ts";

/** A page's main content, without its menus and footers. Empty when none is found. */
export async function articleMarkdown(html: string, url: string): Promise<string> {
  // Unless `useAsync` is off, the library makes requests of its own, which no address rule would see.
  const { title, content } = await Defuddle(parsePage(html), url, { markdown: true, useAsync: false });
  const body = content.replace(/\]\(data:[^)]*\)/g, "]()").trim();
  return body && title ? `# ${title}\n\n${body}` : body;
}
