import { styleText } from "node:util";

const COLOURS = { you: "cyan", nanobot: "blue", model: "magenta", rates: "yellow", answer: "green" } as const;
const MARGIN = 9;

// styleText leaves text plain when stdout is piped or NO_COLOR is set.
export const chapter = (title: string) => console.log(`\n${styleText("bold", title)}\n`);

export const narrate = (line: string) => console.log(`  ${line}`);

export const quote = (text: string) => console.log(`\n${text.replace(/^/gm, styleText("dim", "  │ "))}`);

export function step(who: keyof typeof COLOURS, text: string): void {
  console.log(`  ${styleText(COLOURS[who], who.padEnd(MARGIN))}${text.replaceAll("\n", "\n".padEnd(MARGIN + 3))}`);
}
