// Turns the paragraphs and tables of a Word file into Markdown, wherever they are: in the body, a header or a note.
import { inScript } from "../superscripts.ts";
import { child, children, descendants, valueAt, type XmlElement } from "../xml.ts";
import { chosenForm, isOn, type OfficePart } from "./archive.ts";
import { inherited, type ListMarker, type Styles } from "./docx-styles.ts";
import { graphicText } from "./drawings.ts";
import { equationText } from "./equations.ts";
import { byAuthor, enclose, labelled, link, tableMarkdown } from "./markdown.ts";
import { inFont } from "./symbols.ts";

/** The most columns that a table in Word can have. */
const MAX_COLUMNS = 63;
const TRACKED_CHANGES = new Map([
  ["ins", "inserted"],
  ["del", "deleted"],
  ["moveTo", "moved here"],
  ["moveFrom", "moved away"],
]);

export interface WordContext {
  /** The part that is being read. */
  part: OfficePart;
  styles: Styles;
  countListItem(sources: XmlElement[]): ListMarker | undefined;
  /** Records a reference to a footnote, an endnote or a comment, and returns the mark that stands for it. */
  markReference(reference: XmlElement): string;
  /** Records a section's settings, which name its headers and footers. */
  onSection(section: XmlElement): void;
  /** The text that each comment is about, by the comment's id. It grows while the id is in `openComments`. */
  commented: Map<string | undefined, string>;
  openComments: Set<string | undefined>;
}

/** A stretch of text. Word splits even single words into several, so neighbours that look the same are joined. */
interface Span {
  text: string;
  /** Markdown's marks for bold, italic and struck-out text. */
  marks?: string;
  position?: string;
  isHidden?: boolean;
}

/** The text of each paragraph and table that an element is or holds. */
export function blockTexts(element: XmlElement | undefined, context: WordContext): string[] {
  if (!element) return [];
  switch (element.name) {
    case "p":
      return [paragraphText(element, context)].filter(Boolean);
    case "tbl":
      return [tableText(element, context)];
    case "sectPr":
      context.onSection(element);
      return [];
    case "altChunk":
      return ["[embedded document, not read. Saving the file again in Word makes it readable]"];
    case "AlternateContent":
      return blockTexts(chosenForm(element), context);
    case "oMath":
      return [equationText(element)];
    case "sdt": {
      const texts = blockTexts(child(element, "sdtContent"), context);
      return isPlaceholder(element) ? [labelled("not filled in", texts.join("\n"))] : texts;
    }
    default:
      trackComments(element, context);
      return element.children.flatMap((each) => blockTexts(each, context));
  }
}

function paragraphText(paragraph: XmlElement, context: WordContext): string {
  const styles = context.styles.get(valueAt(paragraph, "pPr", "pStyle")) ?? [];
  const sources = [paragraph, ...styles];
  // A paragraph that a tracked change removes takes no number from those after it.
  const isRemoved = ["del", "moveFrom"].some((name) => child(paragraph, "pPr", "rPr", name));
  const marker = isRemoved ? undefined : context.countListItem(sources);
  const text = inlineText(paragraph.children, styles, context).trim();
  blockTexts(child(paragraph, "pPr", "sectPr"), context);
  if (!text && (!marker || marker.text === "-")) return "";

  const numbered = marker?.text ? `${marker.text} ${text}` : text;
  const depth = headingDepth(sources);
  return depth ? `${"#".repeat(depth)} ${numbered}` : "  ".repeat(marker?.level ?? 0) + numbered;
}

/** 0 for a paragraph that is not a heading. */
function headingDepth(sources: XmlElement[]): number {
  const [, title, digit] = /^(?:(title)|heading (\d))$/i.exec(valueAt(sources[1], "name") ?? "") ?? [];
  const outlineLevel = Number(inherited(sources, "pPr", "outlineLvl")?.attributes.val ?? 9);
  return title ? 1 : Math.min(6, Number(digit ?? (outlineLevel >= 0 && outlineLevel < 9 ? outlineLevel + 1 : 0)));
}

/** A merged cell is repeated in each of its rows, so that every value stays beside its heading. */
function tableText(table: XmlElement, context: WordContext): string {
  const rows: string[][] = [];
  const blanks = (count: number): string[] => Array.from({ length: Math.min(MAX_COLUMNS, count) }, () => "");
  for (const row of descendants(table, "tr")) {
    const cells = blanks(Number(valueAt(row, "trPr", "gridBefore") ?? 0));
    for (const cell of descendants(row, "tc")) {
      const merge = child(cell, "tcPr", "vMerge");
      const above = merge && merge.attributes.val !== "restart" ? rows.at(-1)?.[cells.length] : undefined;
      const text = blockTexts(cell, context).join("\n") || (above ?? "");
      cells.push(text, ...blanks(Number(valueAt(cell, "tcPr", "gridSpan") ?? 1) - 1));
    }
    const change = child(row, "trPr", "del");
    if (change) cells[0] = `[${byAuthor("row deleted", change.attributes.author)}] ${cells[0] ?? ""}`;
    rows.push(cells);
  }
  return tableMarkdown(rows);
}

function inlineText(elements: XmlElement[], paragraphStyles: XmlElement[], context: WordContext): string {
  const joined: Span[] = [];
  for (const span of elements.flatMap((element) => spansOf(element, paragraphStyles, context))) {
    const last = joined.at(-1);
    const looksSame =
      last && last.marks === span.marks && last.position === span.position && last.isHidden === span.isHidden;
    if (looksSame) last.text += span.text;
    else if (span.text) joined.push(span);
  }
  const texts = joined.map(({ text, marks = "", position, isHidden }) => {
    const placed = position === "superscript" || position === "subscript" ? inScript(text, position) : text;
    return isHidden
      ? enclose(placed, "[hidden: ", "]")
      : enclose(placed, marks, Array.from(marks).toReversed().join(""));
  });
  return texts.join("");
}

function spansOf(element: XmlElement, paragraphStyles: XmlElement[], context: WordContext): Span[] {
  const { name, attributes } = element;
  const inner = (parent = element): string => inlineText(parent.children, paragraphStyles, context);
  const change = TRACKED_CHANGES.get(name);
  if (change) {
    const text = inner();
    return [{ text: text && `[${byAuthor(change, attributes.author)}: ${text}]` }];
  }
  switch (name) {
    case "pPr":
    case "sdtPr":
      return [];
    case "r":
      return runSpans(element, paragraphStyles, context);
    case "oMath":
      return [{ text: equationText(element) }];
    case "hyperlink":
      return [{ text: link(inner(), context.part.url(attributes.id)) }];
    case "fldSimple":
      return [{ text: link(inner(), linkInField(attributes.instr ?? "")) }];
    case "AlternateContent":
      return [{ text: inner(chosenForm(element)) }];
  }
  if (isPlaceholder(element)) return [{ text: labelled("not filled in", inner()) }];
  trackComments(element, context);
  return element.children.flatMap((each) => spansOf(each, paragraphStyles, context));
}

/** Whether a form's field still shows its prompt, such as "Enter a name". */
function isPlaceholder(element: XmlElement): boolean {
  return isOn(child(element, "sdtPr", "showingPlcHdr"));
}

function trackComments({ name, attributes }: XmlElement, { openComments }: WordContext): void {
  if (name === "commentRangeStart") openComments.add(attributes.id);
  if (name === "commentRangeEnd") openComments.delete(attributes.id);
}

function runSpans(run: XmlElement, paragraphStyles: XmlElement[], context: WordContext): Span[] {
  const own = [run, ...(context.styles.get(valueAt(run, "rPr", "rStyle")) ?? [])];
  const all = [...own, ...paragraphStyles];
  // Bold and italic that come from the paragraph's style, as in a heading, are not marked.
  const marks =
    (isOn(inherited(all, "rPr", "strike")) || isOn(inherited(all, "rPr", "dstrike")) ? "~~" : "") +
    (isOn(inherited(own, "rPr", "b")) ? "**" : "") +
    (isOn(inherited(own, "rPr", "i")) ? "*" : "");
  const position = inherited(all, "rPr", "vertAlign")?.attributes.val;
  const isHidden = isOn(inherited(all, "rPr", "vanish"));
  const font = inherited(all, "rPr", "rFonts")?.attributes.ascii;
  return run.children.map((element) => {
    const characters = charactersOf(element, font);
    if (characters === undefined) return { text: objectText(element, context) };
    for (const id of context.openComments) context.commented.set(id, (context.commented.get(id) ?? "") + characters);
    return { text: characters, marks, position, isHidden };
  });
}

function charactersOf({ name, text, attributes }: XmlElement, font: string | undefined): string | undefined {
  switch (name) {
    case "t":
    case "delText":
      return inFont(text, font);
    case "sym":
      return inFont(String.fromCharCode(parseInt(attributes.char ?? "", 16)), attributes.font);
    case "tab":
    case "ptab":
      return "\t";
    case "br":
    case "cr":
      return "\n";
    case "noBreakHyphen":
      return "-";
    default:
      return undefined;
  }
}

/** What a run holds beside characters: references, fields, pictures, text boxes and embedded files. */
function objectText(element: XmlElement | undefined, context: WordContext, description?: string): string {
  if (!element) return "";
  const inner = (): string => {
    const described = child(element, "docPr")?.attributes.descr ?? element.attributes.alt ?? description;
    return element.children.map((each) => objectText(each, context, described)).join("");
  };
  switch (element.name) {
    case "rPr":
      return "";
    case "footnoteReference":
    case "endnoteReference":
    case "commentReference":
      return context.markReference(element);
    case "AlternateContent":
      return objectText(chosenForm(element), context);
    case "txbxContent": {
      const text = blockTexts(element, context).join("\n");
      return text && labelled("text box", text);
    }
    case "textpath":
      return element.attributes.string ? labelled("watermark or WordArt", element.attributes.string) : "";
    case "pic":
    case "imagedata":
      return labelled("image", description);
    case "graphicData":
      return /chart|diagram/.test(element.attributes.uri ?? "") ? graphicText(element, context.part) : inner();
    case "object":
      return labelled("embedded object, not read", child(element, "OLEObject")?.attributes.ProgID);
    case "contentPart":
      return "[handwriting, not read]";
    case "ruby": {
      const [base, reading] = ["rubyBase", "rt"].map((name) =>
        inlineText(child(element, name)?.children ?? [], [], context),
      );
      return `${base}(${reading})`;
    }
    case "instrText": {
      const url = linkInField(element.text);
      return url ? labelled("link", url) : "";
    }
    case "symEx":
      return String.fromCodePoint(parseInt(element.attributes.char ?? "fffd", 16));
    case "checkBox":
      return isOn(child(element, "checked") ?? child(element, "default")) ? "☒" : "☐";
    case "ddList":
      return children(element, "listEntry")[Number(valueAt(element, "result") ?? 0)]?.attributes.val ?? "";
    default:
      return inner();
  }
}

function linkInField(instruction: string): string | undefined {
  return /^\s*HYPERLINK\s+"([^"]+)"/.exec(instruction)?.[1];
}
