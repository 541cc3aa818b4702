// `nanobot shell`: connects the terminal to a shell in the owner's sandbox.
import { constants } from "node:os";
import type { Command } from "commander";
import type { Assistant, Frontend } from "../assistant/assistant.ts";
import { listenForStop } from "../lib/signals.ts";
import { startShell } from "../manage/shell.ts";
import { describeEnd, type CommandEnd } from "../sandbox/processes/command.ts";
import { warn } from "./io.ts";
import { withAssistant } from "./skills/shared.ts";
import { askOwner, readOnStderr } from "./terminal/approval.ts";

const SERVER_SEARCH_MS = 1000;

export function define(command: Command): void {
  command
    .argument("[command...]", "run this in place of a shell. Put -- before it")
    .action((words: string[], _options: unknown, self: Command) =>
      withAssistant(self, async (assistant) => void (process.exitCode = exitCodeOf(await attach(assistant, words)))),
    );
}

async function attach(assistant: Assistant, words: string[]): Promise<CommandEnd> {
  const { stdin, stdout } = process;
  const size = { rows: stdout.rows || 24, columns: stdout.columns || 80 };
  const terminal = stdin.isTTY && stdout.isTTY ? { ...size, type: process.env.TERM ?? "xterm" } : undefined;
  const setRaw = (isRaw: boolean): unknown => terminal && stdin.setRawMode(isRaw);
  const type = (keys: Buffer): void => command.child.write(keys);
  function say(text: string): void {
    setRaw(false);
    warn(text);
    setRaw(true);
  }
  const askAtPrompt = askOwner(assistant.secrets, async (...question) => {
    stdin.off("data", type);
    setRaw(false);
    const answer = await readOnStderr(...question);
    setRaw(true);
    stdin.on("data", type).resume();
    return answer;
  });
  const frontend: Pick<Frontend, "ask" | "post"> = {
    ask: async (_origin, question, signal) => (terminal ? askAtPrompt(question, signal) : "absent"),
    post: (_origin, { text }) => say(text),
  };

  const { command, sandbox } = await startShell(assistant, { words, terminal, frontend });
  warn("This is nanobot's sandbox. Every skill can use what you install here, and any login that you make here.");
  command.outputListeners.add((chunk) => stdout.write(chunk));
  setRaw(true);
  stdin.on("data", type).once("end", () => command.child.endInput());
  const { signal, release } = listenForStop();
  signal.addEventListener("abort", () => void command.stop({ kind: "signal", signal: "SIGINT" }));

  // A login often ends at a page that the tool serves on localhost, under the port that it has printed.
  const told = new Set<number>();
  async function tellMovedPorts(): Promise<void> {
    for (const { port, machinePort } of await sandbox.servers()) {
      if (port === machinePort || told.has(machinePort)) continue;
      told.add(machinePort);
      say(`Port ${port} is taken on this computer. The sandbox's is at http://localhost:${machinePort}/`);
    }
  }
  const search = setInterval(() => void tellMovedPorts(), SERVER_SEARCH_MS);
  try {
    return await command.exited;
  } finally {
    clearInterval(search);
    release();
    setRaw(false);
    stdin.destroy();
  }
}

function exitCodeOf(end: CommandEnd): number {
  if (end.kind === "exit") return end.code;
  if (end.kind !== "signal") warn(describeEnd(end));
  const signals: Record<string, number> = { ...constants.signals };
  return end.kind === "signal" ? 128 + (signals[end.signal] ?? 0) : 1;
}
