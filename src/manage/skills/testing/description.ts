import { decodeText } from "../../../lib/text/decode.ts";
import { parseSkill } from "../../../skills/parse.ts";
import { splitSkill } from "../../../skills/read.ts";

const KEY = /^([A-Za-z_][\w.-]*) ?[:：](?!\/\/)/;
const BOM = "\xef\xbb\xbf";

/** A SKILL.md with another description, and every other byte as it was. */
export function withDescription(content: Buffer, description: string): Buffer {
  if (content.includes(0)) throw new Error("Only a SKILL.md in UTF-8 can be tuned. Save it as UTF-8.");
  const text = decodeText(content, "SKILL.md");
  // In Latin-1 each byte is one character, so whatever is not replaced comes back unchanged.
  const bytes = content.toString("latin1");
  const bom = bytes.startsWith(BOM) ? BOM : "";
  const lines = bytes.slice(bom.length).split(/(?<=\n|\r(?!\n))/);
  const end = /\r\n|\r|\n/.exec(bytes)?.[0] ?? "\n";
  const entry = Buffer.from(`description: ${JSON.stringify(description)}${end}`).toString("latin1");

  const { yaml, line: opening } = splitSkill(text);
  if (yaml == null) lines.unshift(`---${end}`, entry, `---${end}`);
  else {
    const front = yaml.split("\n").slice(0, -1);
    const first = front.findLastIndex((line) => KEY.exec(line)?.[1]?.toLowerCase() === "description");
    const next = front.findIndex((line, at) => at > first && KEY.test(line));
    // Blank lines and comments before the next key are not the description's.
    const last = front.slice(0, next === -1 ? undefined : next).findLastIndex((line) => !/^(#|\s*$)/.test(line));
    if (first === -1) lines.splice(opening, 0, entry);
    else lines.splice(opening + first, last - first + 1, entry);
  }

  const changed = Buffer.from(bom + lines.join(""), "latin1");
  const [before, after] = [parseSkill(text, ""), parseSkill(decodeText(changed), "")];
  const rest = (manifest: object): string => JSON.stringify({ ...manifest, description: "", problems: [] });
  if (!after.description.startsWith(description) || rest(before) !== rest(after)) {
    throw new Error("The description cannot be changed alone in this frontmatter. Give each key a line of its own.");
  }
  return changed;
}
