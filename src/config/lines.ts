// Finds the line of the config file that a fault is on.
import { visit } from "jsonc-parser";
import { foldKey } from "../lib/text/keys.ts";

/** Adds the line to each fault that begins by naming a key, as in "tools.exec.timeout: must be a number". */
export function withLineNumbers(faults: string[], text: string): string[] {
  const lineOf = new Map<string, number>();
  visit(text, {
    onObjectProperty(name, _offset, _length, line, _column, parents) {
      lineOf.set(foldKey([...parents(), name].join(".")), line + 1);
    },
  });
  return faults.map((fault) => {
    const parts = foldKey(/^(?:Unknown key )?([^\s:]*)/.exec(fault)?.[1] ?? "").split(".");
    // A key that is missing, or an item of a list, gets the line of what holds it.
    while (parts.length > 0 && !lineOf.has(parts.join("."))) parts.pop();
    const line = lineOf.get(parts.join("."));
    return line === undefined ? fault : `${fault} (line ${line})`;
  });
}
