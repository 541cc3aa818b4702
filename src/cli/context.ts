import type { Command } from "commander";
import { terminalOrigin } from "../assistant/access/terminal.ts";
import { closeAssistant, openAssistant } from "../assistant/app.ts";
import { typed } from "../assistant/commands/commands.ts";
import { Conversation } from "../assistant/history/conversation.ts";
import { prepareTurn } from "../assistant/turn/context.ts";
import { composeUserTurn } from "../assistant/turn/user-message.ts";
import type { Message } from "../domain/messages.ts";
import { estimateTokens } from "../domain/tokens.ts";
import { DEFAULT_SESSION } from "../domain/work.ts";
import { configOf, print, printJson, warn } from "./io.ts";

interface Options {
  message?: string;
  session: string;
  json?: true;
}

export function define(command: Command): void {
  command
    .option("-m, --message <text>", "with this as the next message")
    .option("-s, --session <id>", "the conversation", DEFAULT_SESSION)
    .option("--json", "print JSON")
    .action((options: Options) => run(command, options));
}

async function run(command: Command, options: Options): Promise<void> {
  const assistant = await openAssistant(configOf(command));
  const origin = terminalOrigin(assistant.db, options.session);
  const work = typed(origin, options.message ?? "");
  const conversation = new Conversation(assistant.db, origin.conversation, origin.audience);
  const context = await prepareTurn(assistant, work, conversation);
  const { system, sections, shortfall, changes } = context.prefix;
  const messages = conversation.messages(changes);
  if (options.message) {
    const entry = { id: 0, owner: "gateway" as const, work, at: Date.now(), attempts: 0, turn: undefined };
    const frontend = { download: () => Promise.reject(new Error("the terminal has no attachments")) };
    messages.push(
      (
        await composeUserTurn(
          assistant,
          context,
          { entries: [entry], opens: true },
          frontend,
          new AbortController().signal,
        )
      ).message,
    );
  }
  await closeAssistant(assistant);

  const tools = context.offered;
  const parts = [
    ...sections,
    { name: "tools", text: JSON.stringify(tools) },
    { name: "messages", text: messages.map(show).join("\n\n") },
  ];
  const sizes = [...parts, { name: "total", text: parts.map(({ text }) => text).join("") }].map(({ name, text }) => ({
    name,
    bytes: Buffer.byteLength(text),
    tokens: estimateTokens(text),
  }));
  [...context.sources.warnings, ...(shortfall ? [shortfall] : [])].forEach(warn);
  if (options.json) return printJson({ model: context.model.id, system, tools, messages, sizes });

  print(`=== System prompt for ${context.model.id} ===\n${system}\n`);
  print(`=== Tools ===\n${tools.map(({ name, description }) => `${name}: ${description}`).join("\n")}\n`);
  if (messages.length > 0) print(`=== Messages ===\n${messages.map(show).join("\n\n")}\n`);
  print("=== Sizes (tokens are estimated) ===");
  for (const { name, bytes, tokens } of sizes) {
    print(`${name.padEnd(24)} ${String(bytes).padStart(8)} bytes ${String(tokens).padStart(7)} tokens`);
  }
}

function show({ role, content }: Message): string {
  const blocks = content.map((block) => {
    if (block.type === "text") return block.text;
    return block.type === "call"
      ? `${block.name} ${JSON.stringify(block.input)}`
      : `[${block.type === "native" ? "thinking" : "image"}]`;
  });
  return `[${role}]\n${blocks.join("\n")}`;
}
