// What Word, Excel and PowerPoint draw in the same way (DrawingML): text in shapes, tables, charts and SmartArt.
import { inScript } from "../superscripts.ts";
import { child, children, descendants, type XmlElement } from "../xml.ts";
import { chosenForm, isTrue, type OfficePart } from "./archive.ts";
import { formatNumber } from "./cell-values.ts";
import { equationText } from "./equations.ts";
import { enclose, labelled, link, tableMarkdown } from "./markdown.ts";
import { numeral } from "./numerals.ts";

/** Word's names for the ways to count, by how DrawingML's begin. */
const NUMERALS: Record<string, string> = {
  alphaLc: "lowerLetter",
  alphaUc: "upperLetter",
  romanLc: "lowerRoman",
  romanUc: "upperRoman",
  circleNum: "decimalEnclosedCircle",
  ea1: "chineseCounting",
};

/** The text of each shape within an element, in the order in which they are stored, which is their reading order. */
export function shapeTexts(element: XmlElement | undefined, part: OfficePart): string[] {
  if (!element) return [];
  switch (element.name) {
    case "AlternateContent":
      return shapeTexts(chosenForm(element), part);
    case "txBody":
      return [bodyText(element, part)].filter(Boolean);
    case "pic": {
      const isMedia = ["videoFile", "audioFile"].some((name) => descendants(element, name).length > 0);
      return [labelled(isMedia ? "video or sound" : "image", descendants(element, "cNvPr")[0]?.attributes.descr)];
    }
    case "graphicData":
      return [graphicText(element, part)];
    case "contentPart":
      return ["[handwriting, not read]"];
    default:
      return element.children.flatMap((each) => shapeTexts(each, part));
  }
}

/** A table, a chart or a diagram. Anything else is only named. */
export function graphicText(graphicData: XmlElement, part: OfficePart): string {
  const [table, chart, diagram] = ["tbl", "chart", "relIds"].map((name) => child(graphicData, name));
  if (table) {
    const cellText = (cell: XmlElement): string => bodyText(child(cell, "txBody"), part);
    const rows: string[][] = [];
    for (const row of children(table, "tr")) {
      // A merged cell is repeated in each of its rows, so that every row can be read alone.
      const above = rows.at(-1) ?? [];
      rows.push(
        children(row, "tc").map((cell, at) => (isTrue(cell.attributes.vMerge) ? (above[at] ?? "") : cellText(cell))),
      );
    }
    return tableMarkdown(rows);
  }
  const source = part.byId(chart?.attributes.id ?? diagram?.attributes.dm);
  if (source && chart) return chartText(source);
  if (source) {
    const texts = descendants(source.xml(), "pt").map((point) => bodyText(child(point, "t"), source));
    return labelled("diagram", texts.filter(Boolean).join("; "));
  }
  const program = descendants(graphicData, "oleObj")[0]?.attributes.progId;
  return labelled("embedded object, not read", program);
}

/** A line for each paragraph, with its number or bullet. */
export function bodyText(body: XmlElement | undefined, part: OfficePart): string {
  const counts: number[] = [];
  const lines = children(body, "p").flatMap((paragraph) => {
    const text = inlineText(paragraph, part).trim();
    if (!text) return [];
    const properties = child(paragraph, "pPr");
    const level = Math.min(8, Number(properties?.attributes.lvl) || 0);
    const numbering = child(properties, "buAutoNum")?.attributes;
    // A paragraph ends the lists below its level, and one without a number ends that of its own level too.
    counts.length = numbering ? level + 1 : level;
    let marker = child(properties, "buChar") ? "- " : "";
    if (numbering) {
      const count = (counts[level] = (counts[level] ?? 0) + 1);
      marker = `${listMarker(numbering.type ?? "", count + Number(numbering.startAt ?? 1) - 1)} `;
    }
    return ["  ".repeat(level) + marker + text];
  });
  return lines.join("\n");
}

/** A scheme, such as `alphaLcParenR`, names a way to count and then the punctuation. */
function listMarker(scheme: string, number: number): string {
  const text = numeral(number, Object.entries(NUMERALS).find(([start]) => scheme.startsWith(start))?.[1]);
  if (scheme.endsWith("ParenBoth")) return `(${text})`;
  return text + (scheme.endsWith("ParenR") ? ")" : scheme.endsWith("Plain") ? "" : ".");
}

function inlineText(element: XmlElement | undefined, part: OfficePart): string {
  if (!element) return "";
  if (element.name === "br") return "\n";
  if (element.name === "oMath") return equationText(element);
  if (element.name === "AlternateContent") return inlineText(chosenForm(element), part);
  if (element.name !== "r" && element.name !== "fld") {
    return element.children.map((each) => inlineText(each, part)).join("");
  }

  const properties = child(element, "rPr");
  const { baseline = "0", strike = "noStrike" } = properties?.attributes ?? {};
  let text = child(element, "t")?.text ?? "";
  if (parseFloat(baseline)) text = inScript(text, parseFloat(baseline) > 0 ? "superscript" : "subscript");
  if (strike !== "noStrike") text = enclose(text, "~~");
  return link(text, part.url(child(properties, "hlinkClick")?.attributes.id));
}

/** The titles, and the copy of its numbers that a chart keeps. */
function chartText(part: OfficePart): string {
  const chart = part.xml();
  const titles = descendants(chart, "title").map(
    (title) => bodyText(descendants(title, "rich")[0], part) || points(title).join(" "),
  );
  const series = descendants(chart, "ser").map((each) => {
    const labels = points(child(each, "cat") ?? child(each, "xVal"));
    const values = points(child(each, "val") ?? child(each, "yVal"));
    const pairs = values.flatMap((value, index) => (labels[index] ? `${labels[index]} = ${value}` : value));
    const name = descendants(child(each, "tx"), "v")[0]?.text ?? "Series";
    // A chart in a workbook may have no copy, but only the range of its cells.
    return `${name}: ${pairs.join("; ") || (descendants(each, "f").at(-1)?.text ?? "")}`;
  });
  const lines = [titles.filter(Boolean).join(", "), ...series].filter(Boolean);
  return labelled(series.length > 0 ? "chart" : "chart, whose data is not read", lines.join("\n"));
}

/** The values of a list by their index, with holes where it has none. */
function points(list: XmlElement | undefined): string[] {
  const format = descendants(list, "formatCode")[0]?.text;
  const values: string[] = [];
  for (const point of descendants(list, "pt")) {
    const [index, value] = [Number(point.attributes.idx), child(point, "v")?.text ?? ""];
    // Categories of several levels give an index more than once.
    const text = format ? formatNumber(value, format) : value;
    values[index] = values[index] ? `${text} ${values[index]}` : text;
  }
  return values;
}
