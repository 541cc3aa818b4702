// Parses JSON files that people edit by hand.
import { getNodeValue, parseTree, printParseErrorCode, type Node, type ParseError } from "jsonc-parser";

/** JSON as people type it, with comments and trailing commas. Undefined when it is empty. An error names its line. */
export function parseJsonc(text: string): unknown {
  function refuse(offset: number, cause: string): never {
    const lines = text.slice(0, offset).split("\n");
    throw new Error(`line ${lines.length}, column ${(lines.at(-1) ?? "").length + 1}: ${cause}`);
  }

  // A section that is pasted in a second time would silently take the first one's place.
  function refuseRepeats({ type, children = [] }: Node): void {
    const seen = new Set<unknown>();
    for (const key of type === "object" ? children.flatMap((property) => property.children?.[0] ?? []) : []) {
      if (seen.has(key.value)) refuse(key.offset, `${String(key.value)} is there twice. Merge the two`);
      seen.add(key.value);
    }
    children.forEach(refuseRepeats);
  }

  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  for (const { error, offset, length } of errors) {
    if (/[“”‘’']/.test(text.slice(offset, offset + length))) refuse(offset, 'JSON needs straight double quotes (")');
    if (text.startsWith("```", offset)) refuse(offset, "the lines of ``` around it are not JSON: remove them");
    const cause = printParseErrorCode(error).replace(/\B[A-Z]/g, " $&");
    refuse(offset, cause.toLowerCase());
  }
  if (!tree) return undefined;
  refuseRepeats(tree);
  return getNodeValue(tree);
}
