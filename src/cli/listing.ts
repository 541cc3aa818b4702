// For the commands that look into the store.
import { InvalidArgumentError, type Command } from "commander";
import type { Config } from "../config/config.ts";
import { openDatabase, type Database } from "../store/database.ts";
import { oneLine } from "../text/clip.ts";
import { configOf } from "./shared.ts";

export async function withStore(
  command: Command,
  use: (config: Config, db: Database) => void | Promise<void>,
): Promise<void> {
  const config = configOf(command);
  const db = openDatabase(config.paths.database);
  try {
    await use(config, db);
  } finally {
    db.close();
  }
}

/** Aligned columns under a heading. Each cell is kept to one line. */
export function columns(heading: string[], rows: (string | number)[][]): string {
  const cells = [heading, ...rows].map((row) => row.map((cell) => oneLine(String(cell))));
  const widths = heading.map((_, at) => cells.reduce((widest, row) => Math.max(widest, row[at]?.length ?? 0), 0));
  const line = (row: string[]): string => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join("  ");
  return cells.map((row) => line(row).trimEnd()).join("\n");
}

export function positive(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number, 1 or more.");
}
