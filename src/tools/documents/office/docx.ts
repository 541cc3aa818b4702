// Reads a Word file as Markdown: its headers, its body, its footers, and then its notes and comments.
import { clip, oneLine } from "../../../lib/text/clip.ts";
import { child, children, valueAt, type XmlElement } from "../xml.ts";
import { isOn, isTrue, type OfficePart } from "./archive.ts";
import { listCounter, readStyles } from "./docx-styles.ts";
import { blockTexts, type WordContext } from "./docx-text.ts";
import { byAuthor } from "./markdown.ts";
import { numeral } from "./numerals.ts";

const NOTE_KINDS = ["footnote", "endnote", "comment"] as const;
type NoteKind = (typeof NOTE_KINDS)[number];

export function docxText(document: OfficePart): string {
  const settings = document.related("settings")[0]?.xml();
  const styles = readStyles(document);
  const sections: XmlElement[] = [];
  // The label of each note by its id, in the order in which the text refers to them.
  const labels: Record<NoteKind, Map<string | undefined, string>> = {
    footnote: new Map(),
    endnote: new Map(),
    comment: new Map(),
  };
  const counts = { footnote: 0, endnote: 0, comment: 0 };

  function labelOf(kind: NoteKind, id: string | undefined, hasOwnMark = false): string {
    let label = labels[kind].get(id);
    if (label) return label;
    // A note with a mark of its own, such as *, takes no number.
    const first = Number(valueAt(settings, `${kind}Pr`, "numStart") ?? 1);
    const style = valueAt(settings, `${kind}Pr`, "numFmt") ?? (kind === "endnote" ? "lowerRoman" : "decimal");
    const number = hasOwnMark ? `note ${id}` : numeral(first + counts[kind]++, style);
    label = kind === "footnote" ? `[^${number}]` : `[^${kind} ${number}]`;
    labels[kind].set(id, label);
    return label;
  }

  const context: WordContext = {
    part: document,
    styles,
    countListItem: listCounter(document, styles),
    markReference: ({ name, attributes }) =>
      labelOf(name.replace("Reference", "") as NoteKind, attributes.id, isTrue(attributes.customMarkFollows)),
    onSection: (section) => sections.push(section),
    commented: new Map(),
    openComments: new Set(),
  };

  // Each paragraph is dropped from the tree once it is read.
  const body: string[] = [];
  document.xml((element, parent) => {
    if (parent.name === "body") for (const text of blockTexts(element, context)) body.push(text);
    return parent.name === "body";
  });
  context.openComments.clear();

  const hasEvenPages = isOn(child(settings, "evenAndOddHeaders"));
  const [headers = [], footers = []] = ["header", "footer"].map((kind) =>
    marginTexts(kind, sections, hasEvenPages, context),
  );
  const notes = NOTE_KINDS.flatMap((kind) =>
    document.related(`${kind}s`).flatMap((part) => {
      const byId = new Map(children(part.xml(), kind).map((note) => [note.attributes.id, note]));
      // Word shows no note that nothing refers to. A reply to a comment may lack a reference, though.
      if (kind === "comment") for (const id of byId.keys()) labelOf(kind, id);
      return [...labels[kind]].map(([id, label]) => noteText(label, byId.get(id), { ...context, part }));
    }),
  );
  return [...headers, ...body, ...footers, ...notes].join("\n\n") || "This document has no text.";
}

/** The headers or the footers that some page shows, each text once. */
function marginTexts(kind: string, sections: XmlElement[], hasEvenPages: boolean, context: WordContext): string[] {
  const hasFirstPage = sections.some((section) => isOn(child(section, "titlePg")));
  const texts = new Map<string, string>();
  for (const { attributes } of sections.flatMap((section) => children(section, `${kind}Reference`))) {
    const { type = "default", id } = attributes;
    const part = context.part.byId(id);
    if (!part || (type === "first" && !hasFirstPage) || (type === "even" && !hasEvenPages)) continue;
    const text = blockTexts(part.xml(), { ...context, part }).join("\n");
    const where = type === "first" ? " of the first page" : type === "even" ? " of even pages" : "";
    if (text && !(where && texts.has(text))) texts.set(text, `[${kind}${where}: ${text}]`);
  }
  return [...texts.values()];
}

function noteText(label: string, note: XmlElement | undefined, context: WordContext): string {
  const text = blockTexts(note, context).join("\n");
  if (note?.name !== "comment") return `${label}: ${text}`;
  const about = clip(oneLine(context.commented.get(note.attributes.id) ?? ""), 200);
  return `${label}: ${byAuthor("Comment", note.attributes.author)}${about && ` on "${about}"`}: ${text}`;
}
