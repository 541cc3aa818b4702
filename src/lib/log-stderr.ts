// The logger that writes to stderr. It is a file of its own so that pino is loaded only when logs are wanted.
import { pino, type Level, type Logger } from "pino";
import { printable } from "./text/printable.ts";

/** JSON lines, or short ones for a person at a terminal. Secrets are masked in the finished line, wherever they hide. */
export function stderrLogger(level: Level, mask: (text: string) => string): Logger {
  const format = process.stderr.isTTY ? forPeople : (line: string): string => line;
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    { write: (line) => void process.stderr.write(mask(format(line))) },
  );
}

function forPeople(line: string): string {
  const { level, time: _time, msg, ...fields } = JSON.parse(line) as Record<string, unknown>;
  const details = Object.entries(fields).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  const clock = new Date().toTimeString().slice(0, 8);
  return printable(`${[clock, String(level).padEnd(5), String(msg), ...details].join(" ")}\n`);
}
