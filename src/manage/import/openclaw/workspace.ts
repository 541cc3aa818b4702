// Imports OpenClaw's persona, memory, heartbeat tasks and daily notes.
import { existsSync, statSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { tasksIn } from "../../../assistant/schedule/heartbeat-tasks.ts";
import { isWithin, realPath } from "../../../config/paths.ts";
import { HEARTBEAT_FILE, workspacePath } from "../../../config/workspace-files.ts";
import { MAX_FILE_BYTES, templateOf } from "../../../context/workspace.ts";
import { UsageError } from "../../../lib/errors.ts";
import { entriesOf } from "../../../sandbox/disk.ts";
import { readText as readOurs, walkResolved, writeBytes } from "../../../sandbox/files.ts";
import { policyFor } from "../../../sandbox/policy.ts";
import { storeNotes } from "../conversations.ts";
import { fieldsOf, stringOf } from "../files.ts";
import { decideImport, importOrLeaveOut, recordImported, type OpenClawContext } from "./context.ts";
import { readOpenClawText } from "./home.ts";

/** By our file, those of OpenClaw's that it is made of. */
const SOURCES: Record<string, string[]> = {
  "SOUL.md": ["IDENTITY.md", "SOUL.md"],
  "AGENTS.md": ["AGENTS.md", "TOOLS.md"],
  "USER.md": ["USER.md"],
  "memory/MEMORY.md": ["MEMORY.md"],
  [HEARTBEAT_FILE]: [HEARTBEAT_FILE],
};
/** In our workspace: OpenClaw's version of each file that the user has written here too. */
const SET_ASIDE = "from-openclaw";
const NOTES_CONVERSATION = "openclaw:notes";
/** `recall` finds and shows a note in pieces of about this size. */
const PIECE_CHARS = 600;
/** An IDENTITY.md that still has this line was never filled in. */
const UNFILLED = /\*\*Name:\*\*\s*[_*]\(pick something you like\)/;

/** `heartbeatTasks` are those that later versions keep in their database. */
export async function importWorkspace(context: OpenClawContext, heartbeatTasks: string): Promise<void> {
  const { workspace, agent } = context.home;
  const elsewhere: Record<string, string> = {
    "IDENTITY.md": describeIdentity(agent.settings.identity),
    [HEARTBEAT_FILE]: heartbeatTasks,
  };
  for (const [name, sources] of Object.entries(SOURCES)) {
    const parts: string[] = [];
    for (const source of sources) {
      await importOrLeaveOut(context, source, () => {
        const text = readTheirs(context, workspacePath(workspace, source));
        parts.push(text.trim() && !UNFILLED.test(text) ? text : (elsewhere[source] ?? ""));
      });
    }
    const text = parts.filter(Boolean).reduce((whole, part) => (whole ? `${whole.trimEnd()}\n\n${part}` : part), "");
    if (!text || (name === HEARTBEAT_FILE && !tasksIn(text))) continue;
    await importOrLeaveOut(context, sources.join(" and "), () => {
      if (importFile(context, name, text, templateOf(name))) return;
      const aside = join(SET_ASIDE, basename(name));
      importFile(context, aside, text);
      throw new UsageError(
        `you have edited ${name} here. OpenClaw's is in ${aside} in the workspace, to merge by hand`,
      );
    });
  }
  await importNotes(context);

  const taken = new Set([...Object.values(SOURCES).flat(), "memory", "skills"].map((name) => name.toLowerCase()));
  const others = entriesOf(workspace)
    .map(([, { name }]) => name)
    .filter((name) => !taken.has(name.toLowerCase()) && !name.startsWith("."));
  if (others.length > 0) {
    context.leaveOut(`The rest of ${workspace}`, `copy what you need of ${others.toSorted().join(", ")}`);
  }
}

function describeIdentity(identity: unknown): string {
  const lines = ["name", "theme", "emoji"].flatMap((key) => {
    const value = stringOf(fieldsOf(identity)[key]);
    return value ? `- My ${key}: ${value}\n` : [];
  });
  return lines.join("");
}

/** Empty if it is not there. OpenClaw's agent could have made a link to any file of the user's. */
function readTheirs({ home }: OpenClawContext, path: string): string {
  if (!existsSync(path)) return "";
  if (!isWithin(realPath(path), home.workspace)) throw new UsageError("it is a link out of the workspace");
  return readOpenClawText(path);
}

/** Returns false if the user's own file is in the way. A file that still equals its `template` may be replaced. */
function importFile(context: OpenClawContext, name: string, source: string, template?: string): boolean {
  const { config, report } = context;
  const policy = policyFor(config, "private");
  const [path, text] = [workspacePath(policy.folder, name), context.mask(source)];
  const ours = readOurs(policy, path, MAX_FILE_BYTES);
  const step = decideImport(context, `file:${name}`, text, ours === template || !ours?.trim() ? undefined : ours);
  if (step === "have") report.alreadyHere++;
  if (step !== "write") return step === "have";
  if (!context.dryRun) writeBytes(policy, path, text);
  recordImported(context, `file:${name}`, text);
  report.files.push(name);
  return true;
}

/** Each note is copied, since the persona and the memory may name it, and is also stored for `recall`. */
async function importNotes(context: OpenClawContext): Promise<void> {
  const { workspace } = context.home;
  const folder = realPath(join(workspace, "memory"));
  if (!existsSync(folder)) return;
  if (!isWithin(folder, workspace)) {
    return context.leaveOut(join(workspace, "memory"), "it is a link out of the workspace");
  }
  for (const [inner, stats] of walkResolved(folder, (path) => basename(path).startsWith("."), "skip")) {
    if (stats.isDirectory()) continue;
    const path = join(folder, inner);
    await importOrLeaveOut(context, relative(workspace, path), () => {
      if (!/\.(md|txt)$/i.test(inner)) throw new UsageError("it is not a note");
      const text = readTheirs(context, path);
      if (!text.trim()) return;
      // Noon is the same day in nearly any time zone.
      const at = Date.parse(`${/\d{4}-\d\d-\d\d/.exec(inner)?.[0]}T12:00`) || Math.floor(statSync(path).mtimeMs);
      storeNotes(
        context,
        NOTES_CONVERSATION,
        piecesOf(text).map((content) => ({ id: inner, at, content })),
      );
      const name = /^memory\.md$/i.test(inner) ? join(SET_ASIDE, "memory", inner) : join("memory", inner);
      if (!importFile(context, name, text)) throw new UsageError("you have edited or removed it here");
    });
  }
}

/** Cuts a note at its headings, and a long section between its lines. Each piece begins with its heading. */
function piecesOf(note: string): string[] {
  const pieces: string[] = [];
  let [heading, body] = ["", ""];
  const endPiece = (): void => {
    if (body.trim()) pieces.push(`${heading}\n${body.trim()}`.trim());
    body = "";
  };
  for (const line of note.split("\n")) {
    const isHeading = /^#{1,6} /.test(line);
    // A heading with nothing below it may be the whole note.
    if (isHeading && !body.trim() && heading.startsWith("##")) pieces.push(heading);
    if (isHeading || body.length + line.length > PIECE_CHARS) endPiece();
    if (isHeading) heading = line;
    else body += `${line}\n`;
  }
  if (heading && !body.trim()) pieces.push(heading);
  endPiece();
  return pieces;
}
