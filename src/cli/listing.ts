// Helpers for the commands that open the database and print tables.
import { InvalidArgumentError, type Command } from "commander";
import type { Config } from "../config/config.ts";
import { oneLine } from "../lib/text/clip.ts";
import { aligned } from "../lib/text/columns.ts";
import type { Database } from "../store/database.ts";
import { openStore } from "../store/open.ts";
import { configOf } from "./io.ts";

export async function withStore(
  command: Command,
  use: (config: Config, db: Database) => void | Promise<void>,
): Promise<void> {
  const config = configOf(command);
  const db = openStore(config);
  try {
    await use(config, db);
  } finally {
    db.close();
  }
}

/** Aligned columns under a heading. Each cell is kept to one line. */
export function columns(heading: string[], rows: (string | number)[][]): string {
  const cells = [heading, ...rows].map((row) => row.map((cell) => oneLine(String(cell))));
  return aligned(cells, () => false)
    .map((row) => row.join("  ").trimEnd())
    .join("\n");
}

export function positive(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number, 1 or more.");
}
