// /memory: shows what the bot knows in this chat, and tidies the owner's files on request.
import { basename } from "node:path";
import { MEMORY_FILES } from "../../config/workspace-files.ts";
import { readWorkspaceFile, type WorkspaceFile } from "../../context/workspace.ts";
import { codeBlock } from "../../lib/text/backticks.ts";
import { clip } from "../../lib/text/clip.ts";
import { counted } from "../../lib/text/format.ts";
import { foldAccents } from "../../lib/text/terms.ts";
import { policyFor } from "../../sandbox/policy.ts";
import { withoutComments } from "../schedule/heartbeat-tasks.ts";
import { unquoted, type CommandCall } from "./call.ts";

/** How much of each file is shown. That is three messages in most chat apps. */
const MAX_CHARS = 12_000;

export async function run({ assistant, origin, args, signal }: CommandCall): Promise<string> {
  if (/^tidy$/i.test(args)) {
    if (origin.audience !== "private") throw new Error("/memory tidy is for the owner, in a direct chat.");
    const { tidyMemory } = await import("../memory/tidy.ts");
    return (await tidyMemory(assistant, origin, undefined, signal)) || "I found nothing to tidy.";
  }
  // A guest or a group has a folder of its own, and the policy keeps a link in it from leading to the owner's.
  const policy = policyFor(assistant.config, origin.audience);
  const wanted = /^(show|list)$/i.test(args) ? "" : unquoted(args);
  const sections = MEMORY_FILES.flatMap((name) => {
    const file = readWorkspaceFile(policy, name);
    // Masking comes first, so that neither a search nor a cut can show a part of a secret.
    return section(basename(name), { ...file, text: assistant.secrets.mask(file.text) }, wanted) ?? [];
  });
  if (sections.length > 0) return [...sections, "To correct or forget something, tell me."].join("\n\n");
  if (wanted) {
    return "No line of my memory holds those words. To have me remember or forget something, tell me without /memory.";
  }
  return "I have saved nothing yet. Tell me what to remember.";
}

function section(name: string, { text, warning }: WorkspaceFile, wanted: string): string | undefined {
  if (warning) return warning;
  const words = folded(wanted).split(/\s+/);
  const all = withoutComments(text)
    .split("\n")
    .filter((line) => line.trim());
  const lines = all.filter((line) => words.every((word) => folded(line).includes(word)));
  if (lines.every((line) => /^#+\s/.test(line))) return undefined;
  let room = MAX_CHARS;
  const shown = lines.map((line) => clip(line, MAX_CHARS - 1)).filter((line) => (room -= line.length + 1) >= 0);
  const more = lines.length - shown.length;
  const rest = more > 0 ? `\n…and ${counted(more, "more line")}. Find them with \`/memory WORD\`.` : "";
  return `**${name}**\n${codeBlock(shown.join("\n"))}${rest}`;
}

const folded = (text: string): string => foldAccents(text).toLowerCase();
