// Office's equations (OMML) as LaTeX, which models read well. Symbols stay as the Unicode characters that they are.
import { child, children, valueAt, type XmlElement } from "../xml.ts";

const ACCENTS: Record<string, string> = {
  "\u0302": "hat",
  "\u0303": "tilde",
  "\u0304": "bar",
  "\u0305": "bar",
  "\u0307": "dot",
  "\u0308": "ddot",
  "\u20d7": "vec",
};

export function equationText(equation: XmlElement): string {
  return `$${latex(equation).trim()}$`;
}

function latex(element: XmlElement | undefined): string {
  if (!element) return "";
  const part = (name: string): string => latex(child(element, name));
  const setting = (name: string): string | undefined => valueAt(element, `${element.name}Pr`, name);
  const script = (sign: string, name: string): string => part(name) && `${sign}{${part(name)}}`;
  const scripts = (): string => script("_", "sub") + script("^", "sup");
  const base = (): string => (Array.from(part("e")).length > 1 ? `{${part("e")}}` : part("e"));
  const items = (parent: XmlElement): string[] => children(parent, "e").map(latex);
  switch (element.name) {
    case "t":
      return element.text;
    case "del":
      return "";
    case "f":
      return setting("type") === "noBar"
        ? `{${part("num")} \\atop ${part("den")}}`
        : `\\frac{${part("num")}}{${part("den")}}`;
    case "sSup":
    case "sSub":
    case "sSubSup":
      return base() + scripts();
    case "sPre":
      return `{}${scripts()}${base()}`;
    case "rad":
      return `\\sqrt${part("deg") && `[${part("deg")}]`}{${part("e")}}`;
    case "nary":
      return `${setting("chr") ?? "∫"}${scripts()} ${base()}`;
    case "d":
      return (setting("begChr") ?? "(") + items(element).join(setting("sepChr") ?? "|") + (setting("endChr") ?? ")");
    case "func":
      return `${part("fName")} ${base()}`;
    case "limLow":
      return base() + script("_", "lim");
    case "limUpp":
      return base() + script("^", "lim");
    case "acc": {
      const mark = setting("chr") ?? "\u0302";
      return ACCENTS[mark] ? `\\${ACCENTS[mark]}{${part("e")}}` : `\\overset{${mark}}{${part("e")}}`;
    }
    case "bar":
      return `\\${setting("pos") === "top" ? "overline" : "underline"}{${part("e")}}`;
    case "m": {
      const rows = children(element, "mr").map((row) => items(row).join(" & "));
      return `\\begin{matrix}${rows.join(" \\\\ ")}\\end{matrix}`;
    }
    case "eqArr":
      return items(element).join(" \\\\ ");
    default:
      return element.children.map(latex).join("");
  }
}
