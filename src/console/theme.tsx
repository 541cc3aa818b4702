// Light or dark. The system's choice applies until the owner makes their own.
import type { VNode } from "preact";
import { sharedValue } from "./shared-value.ts";
import { Icon } from "./ui/icons.tsx";

const STORED_KEY = "nanobot.theme";
const NEXT: Record<string, string> = { system: "light", light: "dark", dark: "system" };

const theme = sharedValue("system");

function choose(name: string): void {
  theme.set(name);
  localStorage.setItem(STORED_KEY, name);
  document.documentElement.dataset.theme = name;
}
choose(localStorage.getItem(STORED_KEY) ?? "system");

export function ThemeButton(): VNode {
  const current = theme.use();
  return (
    <button type="button" class="theme" onClick={() => choose(NEXT[current] ?? "system")}>
      <Icon name="theme" /> <span>Theme: {current}</span>
    </button>
  );
}
