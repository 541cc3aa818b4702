// `nanobot agent`: the terminal chat, or one message with -m.
import { isatty } from "node:tty";
import { Option, type Command } from "commander";
import { defaultSession } from "../assistant/access/terminal.ts";
import type { Config, ConfigOptions } from "../config/config.ts";
import { configPath, expandPath } from "../config/paths.ts";
import { findSecrets } from "../config/secrets.ts";
import { UsageError } from "../lib/errors.ts";
import { openLogger } from "../lib/log.ts";
import { INTERRUPTED_EXIT_CODE, listenForStop } from "../lib/signals.ts";
import { clip } from "../lib/text/clip.ts";
import { gatewayStatus } from "../manage/control/client.ts";
import { openTerminal } from "../manage/terminal/open.ts";
import type { TerminalRequest } from "../manage/terminal/types.ts";
import { configOf, warn } from "./io.ts";
import { askOnce } from "./one-shot.ts";
import { canDraw, type OpenSession } from "./terminal/output.ts";
import { readPiped } from "./terminal/piped.ts";

interface Options {
  message?: string;
  session: string;
  model?: string;
  markdown: boolean;
  logs?: boolean;
  json?: true;
  yes?: true;
}

type Given = Omit<Options, "session"> & { session?: string };

const EXAMPLES = `
Examples:
  nanobot agent                                 chat
  nanobot agent -m "What is the weather in Oslo?"
  cat notes.txt | nanobot agent -m "summarise"

Exit codes: 0 answered, 1 failed, 2 wrong usage or config, 130 interrupted.`;

export function define(command: Command): void {
  command
    .option("-m, --message <text>", "ask this, with any piped input, print the answer and exit")
    .option("-s, --session <id>", "the conversation (default: this folder's)")
    .option("--model <name>", "a preset, or a model such as ollama/qwen3:4b, in place of the default")
    .option("--no-markdown", "show replies as they are written")
    .option("--logs", "show logs on stderr")
    .option("--json", "print the answer, skills, tool calls and cost as JSON")
    .option("--yes", "approve every command that needs approval")
    // Python nanobot also has the defaults as flags.
    .addOption(new Option("--markdown").default(true).hideHelp())
    .addOption(new Option("--no-logs").hideHelp())
    .allowExcessArguments()
    .addHelpText("after", EXAMPLES)
    .action((options: Given) => run(command, options));
}

async function run(command: Command, given: Given): Promise<void> {
  if (command.args.length > 0) {
    const words = [given.message ?? [], command.args].flat().join(" ");
    throw new UsageError(`A message goes after -m, in quotes: nanobot agent -m ${JSON.stringify(clip(words, 200))}`);
  }
  // Copied before the config's time zone is put into it.
  const env = { ...process.env };
  let config = configOf(command);
  const options = { ...given, session: given.session ?? defaultSession(config.paths) };
  const interactive = options.message === undefined && isatty(0);
  if (interactive && (options.json || !canDraw(process.stdout))) {
    throw new UsageError(
      'Give a message with -m "…" or on stdin. The chat needs a terminal to draw on, and no --json.',
    );
  }
  if (interactive && !options.model && (await needsSetup(config))) {
    await (await import("./wizard.ts")).offerSetup(config);
    config = configOf(command, { quiet: true });
  }
  const message = interactive ? undefined : await messageOf(options);

  const secrets = findSecrets(config);
  const log = await openLogger(options.logs ? "debug" : "silent", secrets.mask);
  const request = requestOf(command, { ...config, env }, options);
  const open: OpenSession = (view) =>
    openTerminal(config, request, { ...view, log: (level, fields, text) => log[level](fields, text) });
  const { signal } = listenForStop();
  signal.addEventListener("abort", () => (process.exitCode = INTERRUPTED_EXIT_CODE));

  if (message !== undefined) return askOnce(open, message, { ...options, secrets, signal });
  const { chat } = await import("./terminal/chat.ts");
  await chat(open, { ...options, paths: config.paths, secrets, signal });
}

/** A gateway may have the model's key in an environment of its own. */
async function needsSetup(config: Config): Promise<boolean> {
  if (await gatewayStatus(config).catch(() => true)) return false;
  const { endpoints } = await import("../models/resolve.ts");
  return !endpoints(config).some(({ inConfig, apiKey }) => inConfig || apiKey);
}

function requestOf(
  command: Command,
  { env, paths }: Config,
  { session, model, logs = false }: Options,
): TerminalRequest {
  const { config, workspace } = command.optsWithGlobals<ConfigOptions>();
  const options = {
    config: config && configPath(config),
    workspace: workspace && expandPath(workspace),
    cwd: paths.project,
  };
  return { options, env, paths, conversation: session, model, logs };
}

async function messageOf({ message = "" }: Options): Promise<string> {
  const piped = await readPiped(message.trim() !== "", warn);
  const text = [message, piped].filter((part) => part.trim()).join("\n\n");
  if (!text) throw new UsageError('The message is empty. Give one with -m "…" or on stdin.');
  return text;
}
