// XML as a plain tree. Names lose their prefixes, since each program that writes a document chooses its own.
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
// The parser's own decoder garbles references to emoji and rare Chinese characters.
import { decodeXML } from "entities";
import { Parser } from "saxen";

export interface XmlElement {
  name: string;
  attributes: Record<string, string | undefined>;
  children: XmlElement[];
  /** The text directly inside it. */
  text: string;
}

/** Gets each element as it ends. If it returns true, the element is left out of the tree, which keeps a large one small. */
export type Consumer = (element: XmlElement, parent: XmlElement) => boolean;

const localName = (name: string): string => name.slice(name.indexOf(":") + 1);

/** Returns a nameless element that holds the document's root. */
export function parseXml(bytes: Uint8Array, consume?: Consumer): XmlElement {
  const top: XmlElement = { name: "", attributes: {}, children: [], text: "" };
  const parents: XmlElement[] = [];
  let current = top;
  const parser = new Parser();
  parser.on("openTag", (name, readAttributes) => {
    const [given, attributes]: [Record<string, string>, XmlElement["attributes"]] = [readAttributes(), {}];
    for (const key in given) {
      const local = localName(key);
      // When an element has both `id` and `r:id`, keep `r:id`, which refers to another part.
      if (local !== key || !(local in attributes)) attributes[local] = decodeXML(given[key] ?? "");
    }
    parents.push(current);
    current = { name: localName(name), attributes, children: [], text: "" };
  });
  parser.on("closeTag", () => {
    const element = current;
    current = parents.pop() ?? top;
    if (!consume?.(element, current)) current.children.push(element);
  });
  parser.on("text", (text) => (current.text += decodeXML(text)));
  parser.on("cdata", (text) => (current.text += text));
  parser.on("error", (error) => {
    throw error;
  });
  parser.parse(legacyHookDecode(bytes));
  return top;
}

/** Follows a path of names, taking the first child of each. */
export function child(element: XmlElement | undefined, ...path: string[]): XmlElement | undefined {
  for (const step of path) element = element?.children.find(({ name }) => name === step);
  return element;
}

export function children(element: XmlElement | undefined, name: string): XmlElement[] {
  return element?.children.filter((each) => each.name === name) ?? [];
}

/** The elements of that name at any depth, but not those inside one another. */
export function descendants(element: XmlElement | undefined, name: string): XmlElement[] {
  return element?.children.flatMap((each) => (each.name === name ? [each] : descendants(each, name))) ?? [];
}

/** The `val` attribute at the end of a path, which is how Office files hold most settings. */
export function valueAt(element: XmlElement | undefined, ...path: string[]): string | undefined {
  return child(element, ...path)?.attributes.val;
}
