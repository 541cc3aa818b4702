// `nanobot context`: prints what the model would be sent next, and how large each part is.
import { type Command } from "commander";
import { defaultSession } from "../assistant/access/terminal.ts";
import type { Assistant } from "../assistant/assistant.ts";
import { previewContext, messagesAsText } from "../manage/context.ts";
import { warn, printJson, print } from "./io.ts";
import { withAssistant } from "./skills/shared.ts";

interface Options {
  message?: string;
  session?: string;
  json?: true;
}

export function define(command: Command): void {
  command
    .option("-m, --message <text>", "with this as the next message")
    .option("-s, --session <id>", "the conversation (default: this folder's)")
    .option("--json", "print JSON")
    .action((options: Options) => withAssistant(command, (assistant) => printContext(assistant, options)));
}

async function printContext(assistant: Assistant, options: Options): Promise<void> {
  const session = options.session ?? defaultSession(assistant.config.paths);
  const { warnings, ...preview } = await previewContext(assistant, { ...options, session });
  warnings.forEach(warn);
  if (options.json) return printJson(preview);

  const { model, system, tools, messages, sizes } = preview;
  print(`=== System prompt for ${model} ===\n${system}\n`);
  print(`=== Tools ===\n${tools.map(({ name, description }) => `${name}: ${description}`).join("\n")}\n`);
  if (messages.length > 0) print(`=== Messages ===\n${messagesAsText(messages)}\n`);
  print("=== Sizes (tokens are estimated) ===");
  for (const { name, bytes, tokens } of sizes) {
    print(`${name.padEnd(24)} ${String(bytes).padStart(8)} bytes ${String(tokens).padStart(7)} tokens`);
  }
}
