// Parses a web page, and extracts all of its text.
import { parseHTML } from "linkedom";
import { oneLine } from "../../lib/text/clip.ts";

interface PageNode {
  textContent: string;
  remove(): void;
  after(text: string): void;
}

interface Page {
  documentElement: PageNode;
  querySelectorAll(selector: string): PageNode[];
}

/** A page may leave out `<html>` and `<body>`, which the parser does not supply. */
export function parsePage(html: string): Page {
  const inner = html.replace(/<(!doctype|\/?html)\b[^<>]*>/gi, "");
  const [title = ""] = /<title>[^<]*<\/title>/i.exec(inner) ?? [];
  const parts = /<body[\s>]/i.test(inner) ? inner : `<head>${title}</head><body>${inner.replace(title, "")}</body>`;
  const whole = `<html>${parts}</html>`;
  return (parseHTML(whole) as { document: Page }).document;
}

/** All of a page's text, a line for each block. Far cheaper than finding its main content. */
export function pageText(html: string): string {
  const page = parsePage(html);
  for (const node of page.querySelectorAll("script,style,template,svg")) node.remove();
  for (const node of page.querySelectorAll("title,p,div,br,li,dt,dd,tr,h1,h2,h3,h4,h5,h6,pre")) node.after("\n");
  for (const node of page.querySelectorAll("td,th")) node.after(" | ");
  return page.documentElement.textContent.split("\n").map(oneLine).filter(Boolean).join("\n");
}
