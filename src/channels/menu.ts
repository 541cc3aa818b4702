import { clip, oneLine } from "../text/clip.ts";
import type { MenuEntry } from "./channel.ts";

const MAX_COMMANDS = 100;

/** One bad entry makes a platform refuse the whole menu. A name cannot be shortened: it would no longer be found. */
export function fitMenu(entries: MenuEntry[], dash: string, maxDescription: number): MenuEntry[] {
  const menu = new Map<string, MenuEntry>();
  for (const entry of entries) {
    const name = entry.name.toLowerCase().replaceAll("-", dash);
    if (menu.has(name) || !/^[\w-]{1,32}$/.test(name)) continue;
    menu.set(name, { name, description: clip(oneLine(entry.description), maxDescription) || name });
  }
  return [...menu.values()].slice(0, MAX_COMMANDS);
}
