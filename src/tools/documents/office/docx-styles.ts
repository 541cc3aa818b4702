// Word's styles and lists. A list's numbers are not stored in the file: Word counts them as it lays out the text.
import { child, children, valueAt, type XmlElement } from "../xml.ts";
import { isOn, type OfficePart } from "./archive.ts";
import { numeral } from "./numerals.ts";

/** Styles by id. Each is followed by the styles that it is based on, so the first that has a setting decides. */
export type Styles = Map<string | undefined, XmlElement[]>;

/** The start of a list item, such as "2.1" or "-". */
export interface ListMarker {
  text: string;
  level: number;
}

export function readStyles(document: OfficePart): Styles {
  const styles = children(document.related("styles")[0]?.xml(), "style");
  const byId = new Map(styles.map((style) => [style.attributes.styleId, style]));
  const withBases = (first: XmlElement): XmlElement[] => {
    const chain = new Set([first]);
    // Iterating a Set also visits items that are added meanwhile, and never repeats one, so a cycle of styles ends.
    for (const style of chain) {
      const base = byId.get(valueAt(style, "basedOn") ?? "");
      if (base) chain.add(base);
    }
    return [...chain];
  };
  return new Map(styles.map((style) => [style.attributes.styleId ?? "", withBases(style)]));
}

/** A setting from the first of some elements, such as a run and its styles, that has it. */
export function inherited(sources: (XmlElement | undefined)[], ...path: string[]): XmlElement | undefined {
  for (const source of sources) {
    const found = child(source, ...path);
    if (found) return found;
  }
  return undefined;
}

/**
 * Makes the function that counts list items. Call it once for each paragraph, in order, with the paragraph and then its
 * styles.
 */
export function listCounter(document: OfficePart, styles: Styles): (sources: XmlElement[]) => ListMarker | undefined {
  const root = document.related("numbering")[0]?.xml();
  const lists = new Map(children(root, "num").map((list) => [list.attributes.numId, list]));
  const definitions = new Map(children(root, "abstractNum").map((each) => [each.attributes.abstractNumId, each]));
  // Lists with the same definition count on from one another, unless one says where it starts.
  const counters = new Map<XmlElement, (number | undefined)[]>();
  const restarted = new Set<XmlElement>();

  function definitionOf(list: XmlElement | undefined): XmlElement | undefined {
    const own = definitions.get(valueAt(list, "abstractNumId"));
    const linkedStyle = styles.get(valueAt(own, "numStyleLink"))?.[0];
    return definitions.get(valueAt(lists.get(valueAt(linkedStyle, "pPr", "numPr", "numId")), "abstractNumId")) ?? own;
  }

  return (sources) => {
    const list = lists.get(inherited(sources, "pPr", "numPr", "numId")?.attributes.val);
    const definition = definitionOf(list);
    if (!list || !definition) return undefined;
    const atLevel = (parent: XmlElement, name: string, level: number): XmlElement | undefined =>
      children(parent, name).find(({ attributes }) => Number(attributes.ilvl) === level);
    const override = (level: number): XmlElement | undefined => atLevel(list, "lvlOverride", level);
    const rules = (level: number): XmlElement | undefined =>
      child(override(level), "lvl") ?? atLevel(definition, "lvl", level);
    const start = (level: number): number =>
      Number(valueAt(override(level), "startOverride") ?? valueAt(rules(level), "start") ?? 0);

    const level = levelOf(sources, definition);
    const counts = counters.get(definition) ?? [];
    counters.set(definition, counts);
    const restart = child(override(level), "startOverride");
    const count = restart && !restarted.has(restart) ? undefined : counts[level];
    if (restart) restarted.add(restart);
    counts[level] = count === undefined ? start(level) : count + 1;
    for (let above = 0; above < level; above++) counts[above] ??= start(above);
    for (let below = level + 1; below < counts.length; below++) {
      // A level starts again after any level above it, unless it names the deepest one that restarts it.
      if (level < Number(valueAt(rules(below), "lvlRestart") ?? below)) counts[below] = undefined;
    }

    const styleAt = (at: number): string | undefined =>
      valueAt(rules(at), "numFmt") ?? valueAt(rules(at), "AlternateContent", "Fallback", "numFmt");
    if (!rules(level) || styleAt(level) === "bullet") return { text: "-", level };
    const inDigits = isOn(child(rules(level), "isLgl"));
    const text = (valueAt(rules(level), "lvlText") ?? "").replace(/%([1-9])/g, (_, digit: string) => {
      const at = Number(digit) - 1;
      return numeral(counts[at] ?? start(at), inDigits && styleAt(at) !== "decimalZero" ? "decimal" : styleAt(at));
    });
    return { text, level };
  };
}

/** The paragraph's own level, or the level that is tied to its style, or the level that its style names. */
function levelOf([paragraph, ...styles]: XmlElement[], definition: XmlElement): number {
  const tied = styles.flatMap(({ attributes }) =>
    children(definition, "lvl").filter((level) => valueAt(level, "pStyle") === attributes.styleId),
  );
  const level =
    valueAt(paragraph, "pPr", "numPr", "ilvl") ??
    tied[0]?.attributes.ilvl ??
    inherited(styles, "pPr", "numPr", "ilvl")?.attributes.val;
  return Math.max(0, Math.min(8, Number(level) || 0));
}
