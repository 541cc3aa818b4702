// Reads a PowerPoint file slide by slide, with the speaker's notes and the comments.
import { child, children, descendants, type XmlElement } from "../xml.ts";
import { isTrue, type OfficePart } from "./archive.ts";
import { bodyText, shapeTexts } from "./drawings.ts";
import { byAuthor, labelled } from "./markdown.ts";

export function pptxText(presentation: OfficePart): string {
  const lists = [...presentation.related("commentAuthors"), ...presentation.related("authors")];
  const authors = new Map(
    lists.flatMap((list) => list.xml().children.map(({ attributes }) => [attributes.id, attributes.name])),
  );
  const slides = children(child(presentation.xml(), "sldIdLst"), "sldId");
  const texts = slides.map(({ attributes }, index) => {
    const part = presentation.byId(attributes.id);
    const heading = `Slide ${index + 1} of ${slides.length}`;
    if (!part) return `--- ${heading} ---\n[missing from the file]`;
    const slide = part.xml();
    const hidden = isTrue(slide.attributes.show ?? "1") ? "" : " (hidden)";
    const blocks = [...slideTexts(slide, part), ...notes(part), ...comments(part, authors)];
    return `--- ${heading}${hidden} ---\n${blocks.join("\n\n") || "(empty)"}`;
  });
  return texts.join("\n\n") || "This presentation has no slides.";
}

const shapesOf = (slide: XmlElement): XmlElement[] => child(slide, "cSld", "spTree")?.children ?? [];

/** The role that a shape has in its slide's layout, such as "title". */
const roleOf = (shape: XmlElement): string | undefined => child(shape, "nvSpPr", "nvPr", "ph")?.attributes.type;

function slideTexts(slide: XmlElement, part: OfficePart): string[] {
  const [titles, others]: [string[], string[]] = [[], []];
  for (const shape of shapesOf(slide)) {
    const role = roleOf(shape);
    if (role === "title" || role === "ctrTitle") titles.push(...shapeTexts(shape, part).map((title) => `# ${title}`));
    else if (role !== "sldNum") others.push(...shapeTexts(shape, part));
  }
  const hasBackground = child(slide, "cSld", "bg", "bgPr", "blipFill") !== undefined;
  return [...titles, ...others, ...(hasBackground ? ["[background image]"] : [])];
}

function notes(slide: OfficePart): string[] {
  return slide.related("notesSlide").flatMap((part) => {
    const shapes = shapesOf(part.xml()).filter(
      (shape) => !["sldNum", "hdr", "ftr", "dt"].includes(roleOf(shape) ?? ""),
    );
    const text = shapes.flatMap((shape) => shapeTexts(shape, part)).join("\n");
    return text ? [`Notes: ${text}`] : [];
  });
}

/** Older comments hold plain text. Newer ones hold a text body and replies. */
function comments(slide: OfficePart, authors: Map<string | undefined, string | undefined>): string[] {
  return slide.related("comments").flatMap((part) =>
    children(part.xml(), "cm")
      .flatMap((comment) => [comment, ...descendants(comment, "reply")])
      .map((comment) => {
        const text = child(comment, "text")?.text ?? bodyText(child(comment, "txBody"), part);
        return labelled(byAuthor("comment", authors.get(comment.attributes.authorId)), text);
      }),
  );
}
