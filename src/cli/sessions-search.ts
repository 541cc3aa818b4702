// `nanobot sessions search`.
import type { Command } from "commander";
import { UsageError } from "../lib/errors.ts";
import { oneLine } from "../lib/text/clip.ts";
import { localTime } from "../lib/text/time.ts";
import { searchConversations, type ConversationHit } from "../manage/sessions/search.ts";
import { print, printJson, warn } from "./io.ts";
import { withAssistant } from "./skills/shared.ts";

export async function search(command: Command): Promise<void> {
  const { json, ...options } = command.opts<{ after?: string; before?: string; limit: number; json?: true }>();
  const query = command.args.join(" ");
  if (!query && !options.after && !options.before) throw new UsageError("Give some words, or --after or --before.");
  const { hits, sampledFrom } = await withAssistant(command, (assistant) =>
    searchConversations(assistant, { ...options, query }),
  );
  if (json) printJson(hits);
  else if (hits.length > 0) print(hits.map(describeHit).join("\n\n"));
  else warn("Nothing was found.");
  if (sampledFrom) warn(`This is a sample of ${sampledFrom} messages. Add words, or give a shorter time.`);
}

function describeHit({ message, context }: ConversationHit): string {
  const lines = [message, ...context]
    .toSorted((a, b) => a.id - b.id)
    .map(({ id, by, role, text }) => `${id === message.id ? ">" : " "} ${oneLine(by ?? role)}: ${text}`);
  return [`${localTime(message.at)}  ${message.conversation}, turn ${message.turn}`, ...lines].join("\n");
}
