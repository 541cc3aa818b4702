// A docx, xlsx or pptx file is a ZIP archive of XML parts, which refer to one another through lists of relationships.
import { posix } from "node:path";
import { unzipSync } from "fflate";
import { child, children, parseXml, type Consumer, type XmlElement } from "../xml.ts";

export interface Archive {
  /** The unpacked size of all XML parts, as the archive states it. */
  xmlBytes: number;
  /** Not a real part: its relationships lead to the main one. */
  root: OfficePart;
  read(path: string): Uint8Array | undefined;
}

export interface OfficePart {
  /** In lower case, since the names of parts ignore case. */
  path: string;
  /** Parses the part, and returns its root element. */
  xml(consume?: Consumer): XmlElement;
  /** The parts that this one refers to with a type of relationship, such as "styles". */
  related(type: string): OfficePart[];
  /** The part that a relationship leads to. */
  byId(id: string | undefined): OfficePart | undefined;
  /** The address that a relationship leads to, if it is outside the archive. */
  url(id: string | undefined): string | undefined;
}

/** Reads only the archive's directory. The XML is unpacked when a part is first asked for, and pictures never are. */
export function openArchive(bytes: Uint8Array): Archive {
  const isNeeded = (name: string): boolean => /\.(xml|rels)$|^mimetype$/i.test(name);
  const normalise = (name: string): string => name.toLowerCase().replaceAll("\\", "/");
  let xmlBytes = 0;
  const paths = new Set<string>();
  unzipSync(bytes, {
    filter({ name, originalSize }) {
      paths.add(normalise(name));
      if (isNeeded(name)) xmlBytes += originalSize;
      return false;
    },
  });
  let contents: Map<string, Uint8Array> | undefined;
  function read(path: string): Uint8Array | undefined {
    if (!contents) {
      const files = Object.entries(unzipSync(bytes, { filter: ({ name }) => isNeeded(name) }));
      contents = new Map(files.map(([name, content]) => [normalise(name), content]));
    }
    return contents.get(path);
  }

  function openPart(path: string): OfficePart {
    const folder = posix.dirname(path);
    let known: Map<string | undefined, XmlElement["attributes"]> | undefined;
    function relationships(): NonNullable<typeof known> {
      if (known) return known;
      const list = read(posix.join(folder, "_rels", `${posix.basename(path)}.rels`));
      const entries = children(list && child(parseXml(list), "Relationships"), "Relationship");
      return (known = new Map(entries.map(({ attributes }) => [attributes.Id, attributes])));
    }
    // A relationship that leads nowhere does not spoil the rest of the file.
    const follow = (target = ""): OfficePart | undefined => {
      const found = posix.resolve("/", folder, normalise(target)).slice(1);
      return paths.has(found) ? openPart(found) : undefined;
    };
    return {
      path,
      xml(consume) {
        const content = read(path);
        const root = content && parseXml(content, consume).children[0];
        if (!root) throw new Error(`${path} is empty`);
        return root;
      },
      related: (type) =>
        [...relationships().values()]
          .filter(({ Type }) => Type?.endsWith(`/${type}`))
          .flatMap(({ Target }) => follow(Target) ?? []),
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

/** A setting such as `<w:b/>` is on unless its value says otherwise. */
export function isOn(setting: XmlElement | undefined): boolean {
  return setting !== undefined && isTrue(setting.attributes.val ?? "1");
}

/** Newer features come in two forms: the real one, and one for older programs. Reading both would repeat the text. */
export function chosenForm(alternateContent: XmlElement): XmlElement | undefined {
  return child(alternateContent, "Choice") ?? child(alternateContent, "Fallback");
}
