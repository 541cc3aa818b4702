// Fits the menu of commands to a platform's limits.
import type { MenuEntry } from "../domain/channel.ts";
import { clip, oneLine } from "../lib/text/clip.ts";

const MAX_COMMANDS = 100;
/** A description is not cut shorter than this. The last commands are left out instead. */
const MIN_DESCRIPTION = 16;

/** What a platform takes in its menu of commands. */
export interface MenuRules {
  /** What stands for a dash in a name. */
  dash: string;
  maxDescription: number;
  /** The most UTF-8 bytes in all names and descriptions together. */
  maxBytes?: number;
}

/** One bad entry makes a platform refuse the whole menu. A name cannot be shortened: it would no longer be found. */
export function fitMenu(entries: MenuEntry[], { dash, maxDescription, maxBytes = Infinity }: MenuRules): MenuEntry[] {
  const descriptions = new Map<string, string>();
  for (const entry of entries) {
    const name = entry.name.toLowerCase().replaceAll("-", dash);
    if (descriptions.has(name) || !/^[\w-]{1,32}$/.test(name)) continue;
    descriptions.set(name, oneLine(entry.description) || name);
  }

  // The longest descriptions give way first.
  let [length, count] = [maxDescription, Math.min(descriptions.size, MAX_COMMANDS)];
  for (;;) {
    const menu = [...descriptions].slice(0, count).map(([name, text]) => ({ name, description: clip(text, length) }));
    const bytes = menu.reduce((sum, { name, description }) => sum + Buffer.byteLength(name + description), 0);
    if (bytes <= maxBytes) return menu;
    if (length > MIN_DESCRIPTION) length = Math.max(MIN_DESCRIPTION, Math.floor(length * 0.95));
    else count--;
  }
}
