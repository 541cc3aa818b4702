// Reads each sheet of an Excel file as CSV. Lines in brackets then tell what CSV cannot hold, such as merged cells.
import { getFormatFromId } from "numfmt";
import { clip, oneLine } from "../../../lib/text/clip.ts";
import { formatRanges } from "../ranges.ts";
import { inScript } from "../superscripts.ts";
import { child, children, descendants, valueAt, type XmlElement } from "../xml.ts";
import { isOn, isTrue, type OfficePart } from "./archive.ts";
import { formatNumber } from "./cell-values.ts";
import { shapeTexts } from "./drawings.ts";
import { byAuthor, enclose, labelled, link } from "./markdown.ts";

/** A longer run of empty rows is named instead of written out. */
const MAX_EMPTY_ROWS = 20;
const MAX_COLUMNS = 16_384;

interface Workbook {
  strings: string[];
  styles: { format: string; isStruck: boolean }[];
  from1904: boolean;
  /** Whether the program that wrote the file left the formulas for Excel to calculate. */
  isUncalculated: boolean;
  /** The names of those who wrote comments, by id. */
  people: Map<string | undefined, string | undefined>;
}

/** The cells' texts by row and column, both from 0. Empty cells are holes. */
type Grid = Map<number, string[]>;

export function xlsxText(main: OfficePart): string {
  const root = main.xml();
  const people = main.related("person").flatMap((part) => part.xml().children);
  const workbook: Workbook = {
    strings: readStrings(main),
    styles: readStyles(main),
    from1904: isTrue(child(root, "workbookPr")?.attributes.date1904),
    isUncalculated: isTrue(child(root, "calcPr")?.attributes.fullCalcOnLoad),
    people: new Map(people.map(({ attributes }) => [attributes.id, attributes.displayName])),
  };
  const sheets = children(child(root, "sheets"), "sheet").map(({ attributes: { name, state = "visible", id } }) => {
    const part = main.byId(id);
    const text = part ? sheetText(part, workbook) : "[missing from the file]";
    return `--- Sheet: ${name}${state === "visible" ? "" : " (hidden)"} ---\n${text || "(empty)"}`;
  });
  return sheets.join("\n\n");
}

function readStrings(main: OfficePart): string[] {
  const strings: string[] = [];
  main.related("sharedStrings")[0]?.xml((element) => element.name === "si" && strings.push(richText(element)) > 0);
  return strings;
}

function readStyles(main: OfficePart): Workbook["styles"] {
  const styles = main.related("styles")[0]?.xml();
  const own = new Map(
    children(child(styles, "numFmts"), "numFmt").map(({ attributes }) => [attributes.numFmtId, attributes.formatCode]),
  );
  // A built-in format shows the currency of the computer that opens the file, which need not be dollars.
  const builtIn = (id: string | undefined): string =>
    (getFormatFromId(Number(id ?? 0)) || "General").replaceAll("$", "");
  const fonts = children(child(styles, "fonts"), "font");
  return children(child(styles, "cellXfs"), "xf").map(({ attributes: { numFmtId, fontId } }) => ({
    format: own.get(numFmtId) ?? builtIn(numFmtId),
    isStruck: isOn(child(fonts[Number(fontId)], "strike")),
  }));
}

/** Leaves out the reading aids (`rPh`) that Japanese text carries. */
function richText(element: XmlElement | undefined): string {
  const runs = children(element, "r").map((run) => {
    const [text, position] = [child(run, "t")?.text ?? "", valueAt(run, "rPr", "vertAlign")];
    const placed = position === "superscript" || position === "subscript" ? inScript(text, position) : text;
    return isOn(child(run, "rPr", "strike")) ? enclose(placed, "~~") : placed;
  });
  return unescape((child(element, "t")?.text ?? "") + runs.join(""));
}

/** Excel writes a character that XML cannot hold as in `_x000D_`. */
function unescape(text: string): string {
  return text.replace(/_x([\dA-F]{4})_/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
}

function sheetText(part: OfficePart, workbook: Workbook): string {
  const grid: Grid = new Map();
  const hiddenRows: number[] = [];
  const cellText = cellReader(workbook);
  let row = -1;
  // Each row is dropped from the tree once it is read. A row or a cell without an address follows the one before.
  const sheet = part.xml((element, parent) => {
    if (parent.name !== "sheetData") return false;
    row = element.attributes.r ? Number(element.attributes.r) - 1 : row + 1;
    if (isTrue(element.attributes.hidden)) hiddenRows.push(row + 1);
    const cells: string[] = [];
    let column = -1;
    for (const cell of children(element, "c")) {
      column = cell.attributes.r ? columnOf(cell.attributes.r) : column + 1;
      const text = cellText(cell);
      if (text) cells[column] = workbook.styles[Number(cell.attributes.s ?? 0)]?.isStruck ? enclose(text, "~~") : text;
    }
    if (cells.length > 0) grid.set(row, cells);
    return true;
  });

  const merged = children(child(sheet, "mergeCells"), "mergeCell").flatMap(({ attributes: { ref = "" } }) => {
    const text = grid.get(rowOf(ref))?.[columnOf(ref)];
    return text ? [`${ref} (${clip(oneLine(text), 40)})`] : [];
  });
  for (const { attributes } of children(child(sheet, "hyperlinks"), "hyperlink")) {
    changeCell(grid, attributes.ref, (text) => link(text, part.url(attributes.id)));
  }
  for (const [ref, comment] of readComments(part, workbook)) {
    changeCell(grid, ref, (text) => `${text} ${comment}`.trim());
  }

  // Pictures and charts come labelled. Text without a label would look like one more row.
  const drawings = part.related("drawing").flatMap((drawing) => shapeTexts(drawing.xml(), drawing));
  const notes = {
    "merged cells": merged.join(", "),
    "hidden rows, included above": formatRanges(hiddenRows),
    "hidden columns, included above": formatRanges(hiddenColumns(sheet), columnName),
    "printed header and footer": printedMargins(sheet),
  };
  return [
    ...csvLines(grid),
    ...Object.entries(notes).flatMap(([label, text]) => (text ? [labelled(label, text)] : [])),
    ...drawings.map((text) => (text.startsWith("[") ? text : labelled("text box", text))),
    ...(descendants(sheet, "oleObject").length > 0 ? ["[embedded objects, not read]"] : []),
    ...(descendants(sheet, "control").length > 0
      ? ["[form controls such as checkboxes, whose state is not read]"]
      : []),
  ].join("\n");
}

/** Makes the function that gives the text of each cell of one sheet. */
function cellReader({ strings, styles, from1904, isUncalculated }: Workbook): (cell: XmlElement) => string {
  // A formula that was filled down is stored only in its first cell.
  const sharedFormulas = new Map<string | undefined, string>();
  return (cell) => {
    const { t: type, s: style, r: address, vm: richValue } = cell.attributes;
    const stored = child(cell, "v")?.text;
    const formula = child(cell, "f");
    if (formula) {
      const { si: shared } = formula.attributes;
      if (shared && formula.text) sharedFormulas.set(shared, `${formula.text} as in ${address}, moved here`);
      const source = `=${formula.text || (sharedFormulas.get(shared) ?? "")}`;
      // Programs that cannot calculate store nothing, or a zero.
      if (stored === undefined || (stored === "" && type !== "str")) return `${source} [not calculated]`;
      if (stored === "0" && isUncalculated) return `${source} [stored as 0 but perhaps never calculated]`;
    }
    switch (type) {
      case "s":
        return stored ? (strings[Number(stored)] ?? "[missing from the file]") : "";
      case "inlineStr":
        return richText(child(cell, "is"));
      case "b":
        return stored ? String(isTrue(stored)).toUpperCase() : "";
      case "d":
        return (stored ?? "")
          .replace(/T00:00:00(\.0+)?Z?$/, "")
          .replace("T", " ")
          .trim();
      case "e":
        return richValue && stored === "#VALUE!" ? "[image or linked data, not read]" : (stored ?? "");
      case "str":
        return unescape(stored ?? "");
      default:
        return formatNumber(stored ?? "", styles[Number(style ?? 0)]?.format ?? "General", from1904);
    }
  };
}

/** Each comment with the address of its cell. A threaded comment has a copy among the plain ones, for older programs. */
function readComments(sheet: OfficePart, { people }: Workbook): [ref: string | undefined, comment: string][] {
  const threaded = sheet.related("threadedComment").flatMap((part) => children(part.xml(), "threadedComment"));
  const hasThread = new Set(threaded.map(({ attributes }) => attributes.ref));
  const entry = (
    { attributes }: XmlElement,
    author: string | undefined,
    text: string | undefined,
  ): [string | undefined, string] => [attributes.ref, labelled(byAuthor("comment", author), text)];
  const plain = sheet.related("comments").flatMap((part) => {
    const root = part.xml();
    const authors = children(child(root, "authors"), "author");
    return children(child(root, "commentList"), "comment")
      .filter(({ attributes }) => !hasThread.has(attributes.ref))
      .map((each) => entry(each, authors[Number(each.attributes.authorId)]?.text, richText(child(each, "text"))));
  });
  return [
    ...plain,
    ...threaded.map((each) => entry(each, people.get(each.attributes.personId), child(each, "text")?.text)),
  ];
}

function changeCell(grid: Grid, ref: string | undefined, change: (text: string) => string): void {
  if (!ref) return;
  const cells = grid.get(rowOf(ref)) ?? [];
  cells[columnOf(ref)] = change(cells[columnOf(ref)] ?? "");
  grid.set(rowOf(ref), cells);
}

function hiddenColumns(sheet: XmlElement): number[] {
  return children(child(sheet, "cols"), "col").flatMap(({ attributes: { hidden, min, max } }) => {
    const length = isTrue(hidden) ? Math.min(MAX_COLUMNS, Number(max) - Number(min) + 1) : 0;
    return Array.from({ length }, (_, index) => Number(min) + index);
  });
}

/** Without the codes for fonts and page numbers, and without margins that hold nothing else. */
function printedMargins(sheet: XmlElement): string {
  const texts = (child(sheet, "headerFooter")?.children ?? []).map(({ text }) =>
    oneLine(text.replace(/&(&|"[^"]*"|K[\w+-]{6}|\d+|[A-Z])/g, (_, code) => (code === "&" ? "&" : " "))),
  );
  return [...new Set(texts.filter((text) => !/^(Page( of)?)?$/.test(text)))].join("; ");
}

function csvLines(grid: Grid): string[] {
  const lines: string[] = [];
  let next = 0;
  for (const [row, cells] of [...grid].toSorted(([a], [b]) => a - b)) {
    if (row - next > MAX_EMPTY_ROWS) lines.push(`[rows ${next + 1}-${row} are empty]`);
    else for (; next < row; next++) lines.push("");
    lines.push(cells.map(quote).join(","));
    next = row + 1;
  }
  return lines;
}

function quote(text: string): string {
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Of an address such as `B7`, or of the first cell of a range. */
function rowOf(ref: string): number {
  return Number(/\d+/.exec(ref)?.[0]) - 1;
}

function columnOf(ref: string): number {
  let column = 0;
  for (let at = 0; ref.charAt(at) >= "A"; at++) column = column * 26 + (ref.charCodeAt(at) % 32);
  return column - 1;
}

/** 1 is A, and 27 is AA. */
function columnName(number: number): string {
  return number > 0 ? columnName(Math.floor((number - 1) / 26)) + String.fromCharCode(65 + ((number - 1) % 26)) : "";
}
