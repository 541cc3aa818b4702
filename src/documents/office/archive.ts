// A docx, xlsx or pptx file is a ZIP archive of XML parts, which refer to one another through lists of relationships.
import { posix } from "node:path";
import { unzipSync } from "fflate";
import { child, children, parseXml, type Consumer, type XmlElement } from "../xml.ts";

export interface Archive {
  /** The unpacked size of all XML parts, as the archive states it. */
  xmlBytes: number;
  /** Not a real part: its relationships lead to the main one. */
  root: Part;
  read(path: string): Uint8Array | undefined;
}

export interface Part {
  /** In lower case, since the names of parts ignore case. */
  path: string;
  /** Parses the part, and returns its root element. Throws if the part is missing. */
  xml(consume?: Consumer): XmlElement;
  /** The parts that this one refers to with a type of relationship, such as "styles". */
  related(type: string): Part[];
  /** The part that a relationship leads to. */
  byId(id: string | undefined): Part | undefined;
  /** The address that a relationship leads to, if it is outside the archive. */
  url(id: string | undefined): string | undefined;
}

/** Reads only the archive's directory. A part is unpacked when it is asked for. */
export function openArchive(bytes: Uint8Array): Archive {
  let xmlBytes = 0;
  const paths = new Set<string>();
  const normalise = (name: string): string => name.toLowerCase().replaceAll("\\", "/");
  unzipSync(bytes, {
    filter({ name, originalSize }) {
      paths.add(normalise(name));
      if (/\.(xml|rels)$/i.test(name)) xmlBytes += originalSize;
      return false;
    },
  });
  const read = (path: string): Uint8Array | undefined =>
    paths.has(path)
      ? Object.values(unzipSync(bytes, { filter: ({ name }) => normalise(name) === path }))[0]
      : undefined;

  function openPart(path: string): Part {
    const folder = posix.dirname(path);
    let known: Map<string | undefined, XmlElement["attributes"]> | undefined;
    function relationships(): NonNullable<typeof known> {
      if (known) return known;
      const list = read(posix.join(folder, "_rels", `${posix.basename(path)}.rels`));
      const entries = children(list && child(parseXml(list), "Relationships"), "Relationship");
      return (known = new Map(entries.map(({ attributes }) => [attributes.Id, attributes])));
    }
    const follow = (target = ""): Part => openPart(posix.resolve("/", folder, normalise(target)).slice(1));
    return {
      path,
      xml(consume) {
        const content = read(path);
        const root = content && parseXml(content, consume).children[0];
        if (!root) throw new Error(`${path} is missing`);
        return root;
      },
      related: (type) =>
        [...relationships().values()]
          .filter(({ Type }) => Type?.endsWith(`/${type}`))
          .map(({ Target }) => follow(Target)),
      byId(id) {
        const found = relationships().get(id);
        return found && found.TargetMode !== "External" ? follow(found.Target) : undefined;
      },
      url(id) {
        const found = relationships().get(id);
        return found?.TargetMode === "External" ? found.Target : undefined;
      },
    };
  }
  return { xmlBytes, root: openPart(""), read };
}

/** An attribute that holds a boolean. */
export function isTrue(value: string | undefined): boolean {
  return value === "1" || value === "true" || value === "on";
}

/** Newer features come in two forms: the real one, and one for older programs. Reading both would repeat the text. */
export function chosenForm(alternateContent: XmlElement): XmlElement | undefined {
  return child(alternateContent, "Choice") ?? child(alternateContent, "Fallback");
}
