// Starts a shell, or one command, in the owner's sandbox: to install things there, or to log in to a tool.
import { requestAccess } from "../assistant/access/requests.ts";
import { terminalOrigin } from "../assistant/access/terminal.ts";
import type { Assistant, Frontend } from "../assistant/assistant.ts";
import { UsageError } from "../lib/errors.ts";
import { shellWord } from "../lib/text/shell-word.ts";
import { policyFor } from "../sandbox/policy.ts";
import type { Command } from "../sandbox/processes/command.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { openShell } from "../sandbox/shell.ts";

const LANE = "cli:shell";
/** The model's commands get variables that keep programs from asking questions. Here a person is there to answer. */
const ATTENDED = "unset PAGER GIT_PAGER GIT_EDITOR GIT_TERMINAL_PROMPT NO_COLOR";

export interface ShellRequest {
  /** One word is a command line, and several are a program with its arguments. With none, it is a shell. */
  words: string[];
  /** The user's terminal, if there is one. */
  terminal?: { rows: number; columns: number; type: string };
  frontend: Pick<Frontend, "ask" | "post">;
}

/** Closing the assistant ends whatever the command has left running. */
export async function startShell(
  assistant: Assistant,
  { words, terminal, frontend }: ShellRequest,
): Promise<{ command: Command; sandbox: Sandbox }> {
  const { config, secrets, db } = assistant;
  // The patterns, and the switch that turns commands off, are rules for the model.
  const exec = { ...config.tools.exec, enable: true, allowPatterns: [], denyPatterns: [] };
  const shell = openShell({ ...config, tools: { ...config.tools, exec } }, secrets, db, assistant.shell.sandboxes);
  if (typeof (await shell.confinement()) === "string") {
    throw new UsageError("Commands have no sandbox here, and use your own home folder. Use your own shell.");
  }
  const policy = policyFor(config, "private", (await assistant.skills("private")).folders);
  const origin = terminalOrigin(db, LANE);
  const line = words.length > 1 ? words.map(shellWord).join(" ") : words[0];
  const setUp = terminal ? `${ATTENDED}; export TERM=${shellWord(terminal.type)}; ` : "";
  return shell.start({
    text: setUp + (line ?? String.raw`PS1='sandbox:\w\$ ' exec "$0" --norc`),
    cwd: policy.cwd,
    timeoutMs: Infinity,
    background: true,
    tty: terminal,
    policy,
    origin,
    lane: LANE,
    loaded: [],
    approve: async () => false,
    ask: (request, signal) => requestAccess(request, { assistant, frontend, origin, policy, signal }),
    signal: new AbortController().signal,
  });
}
