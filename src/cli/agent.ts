import { isatty } from "node:tty";
import { Option, type Command } from "commander";
import { DEFAULT_SESSION, terminalOrigin } from "../assistant/access/terminal.ts";
import { closeAssistant, openAssistant } from "../assistant/app.ts";
import type { Assistant } from "../assistant/assistant.ts";
import { typed } from "../assistant/commands/commands.ts";
import { presetOf } from "../assistant/turn/preset.ts";
import type { Config } from "../config/config.ts";
import type { Origin } from "../domain/work.ts";
import { UsageError } from "../lib/errors.ts";
import { clip } from "../lib/text/clip.ts";
import { pruneOldData } from "../manage/housekeeping.ts";
import { endpoints, requireAccess, resolveModel, type ModelSpec } from "../models/resolve.ts";
import { useOwnInbox } from "../store/inbox.ts";
import { configOf, warn } from "./io.ts";
import { askOnce } from "./one-shot.ts";
import { readPiped } from "./terminal/piped.ts";
import { canDraw } from "./terminal/view.ts";

interface Options {
  message?: string;
  session: string;
  model?: string;
  markdown: boolean;
  logs?: boolean;
  json?: true;
  yes?: true;
}

const EXAMPLES = `
Examples:
  nanobot agent                                 chat
  nanobot agent -m "What is the weather in Oslo?"
  cat notes.txt | nanobot agent -m "summarise"

Exit codes: 0 answered, 1 failed, 2 wrong usage or config, 130 interrupted.`;

export function define(command: Command): void {
  command
    .option("-m, --message <text>", "ask this, with any piped input, print the answer and exit")
    .option("-s, --session <id>", "the conversation", DEFAULT_SESSION)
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
    .action((options: Options) => run(command, options));
}

async function run(command: Command, options: Options): Promise<void> {
  if (command.args.length > 0) {
    const words = [options.message ?? [], command.args].flat().join(" ");
    throw new UsageError(`A message goes after -m, in quotes: nanobot agent -m ${JSON.stringify(clip(words, 200))}`);
  }
  let config = withModel(configOf(command), options.model);
  const interactive = options.message === undefined && isatty(0);
  if (interactive && (options.json || !canDraw(process.stdout))) {
    throw new UsageError(
      'Give a message with -m "…" or on stdin. The chat needs a terminal to draw on, and no --json.',
    );
  }
  if (interactive && !options.model && !endpoints(config).some(({ inConfig, apiKey }) => inConfig || apiKey)) {
    await (await import("./wizard.ts")).offerSetup(config);
    config = configOf(command, { quiet: true });
  }
  const message = interactive ? undefined : await messageOf(options);

  const assistant = await openAssistant(config, options.logs ? "debug" : "silent");
  try {
    useOwnInbox(assistant.db);
    const origin = terminalOrigin(assistant.db, options.session);
    await (message === undefined ? converse(assistant, origin, options) : answer(assistant, origin, message, options));
    pruneOldData(config, assistant.db);
  } finally {
    await closeAssistant(assistant);
  }
}

/** The config with another default model, for this run only. */
function withModel(config: Config, name: string | undefined): Config {
  if (name === undefined || name === "default") return config;
  const { agents, modelPresets } = config;
  const preset = Object.hasOwn(modelPresets, name) ? modelPresets[name] : undefined;
  return {
    ...config,
    agents: { defaults: { ...agents.defaults, modelPreset: name } },
    modelPresets: { ...modelPresets, [name]: preset ?? { model: name } },
  };
}

async function messageOf({ message = "" }: Options): Promise<string> {
  const piped = await readPiped(message.trim() !== "", warn);
  const text = [message, piped].filter((part) => part.trim()).join("\n\n");
  if (!text) throw new UsageError('The message is empty. Give one with -m "…" or on stdin.');
  return text;
}

function modelOf({ config, db }: Assistant, origin: Origin): ModelSpec {
  return resolveModel(config, presetOf(config, db, origin.conversation));
}

/** Aborts when the process is asked to end. A second request ends it on the spot. */
function interruption(): AbortSignal {
  const control = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(name, () => {
      process.exitCode = 130;
      if (control.signal.aborted) process.exit();
      control.abort();
    });
  }
  return control.signal;
}

async function converse(assistant: Assistant, origin: Origin, { markdown, yes }: Options): Promise<void> {
  const { chat } = await import("./terminal/chat.ts");
  const greeting = greetingOf(assistant.config, modelOf(assistant, origin), origin);
  await chat(assistant, origin, { greeting, markdown, yes: yes ?? false, signal: interruption() });
}

function greetingOf({ paths }: Config, model: ModelSpec, { conversation }: Origin): string {
  const place = ["nanobot", model.id, conversation, paths.project].filter(Boolean).join(" · ");
  return `${place}\n/help lists commands, Tab completes them, Ctrl-C stops a turn, Ctrl-D leaves.`;
}

async function answer(assistant: Assistant, origin: Origin, message: string, options: Options): Promise<void> {
  const work = typed(origin, message);
  if (work.kind === "message") requireAccess(assistant.config, modelOf(assistant, origin).endpoint);
  await askOnce(assistant, work, options, interruption());
}
