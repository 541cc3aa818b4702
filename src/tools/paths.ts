// Which file the model means by a path. Every tool that takes a path asks here.
import { existsSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { expandPath, isWithin } from "../config/paths.ts";
import { HEARTBEAT_FILE, MEMORY_FILES, workspacePath } from "../config/workspace-files.ts";
import { botFileNamed, botName, BOT_PREFIX } from "../context/workspace.ts";
import { spelledOut } from "../lib/text/printable.ts";
import { didYouMean } from "../lib/text/suggest.ts";
import { entriesOf, inspect } from "../sandbox/disk.ts";
import { AccessDenied, resolvePath } from "../sandbox/files.ts";
import { permits, type Access, type Policy } from "../sandbox/policy.ts";
import type { ToolContext } from "./define.ts";

type Caller = Pick<ToolContext, "policy" | "work">;

/** The real path of the file that the model means, if the policy allows that access to it. */
export function resolveToolPath(caller: Caller, given: string, access: Access): string {
  const { policy } = caller;
  const own = botFileMeant(caller, given, access);
  if (!own) {
    const isInBotFolder = given.startsWith(BOT_PREFIX);
    return resolveLookAlike(
      policy,
      isInBotFolder ? join(policy.folder, given.slice(BOT_PREFIX.length)) : given,
      access,
    );
  }
  if (policy.audience !== "private" && !MEMORY_FILES.includes(own)) {
    const instead = own === HEARTBEAT_FILE ? "Use a cron job" : `Use ${BOT_PREFIX}MEMORY.md`;
    throw new AccessDenied(`${botName(own)} is the owner's, and is closed to this conversation. ${instead} instead.`);
  }
  return resolvePath(policy, workspacePath(policy.folder, own), access);
}

/**
 * Which of the bot's own files a path stands for, if any. Their proper names begin with `@bot/`, but models also write
 * a bare `MEMORY.md`, or put it in the wrong folder. That must not make a stray file that no prompt reads.
 */
function botFileMeant({ policy, work }: Caller, given: string, access: Access): string | undefined {
  const own = botFileNamed(basename(given));
  if (!own) return undefined;
  if (given.startsWith(BOT_PREFIX)) return isBare(given.slice(BOT_PREFIX.length)) ? own : undefined;
  const path = expandPath(given, policy.cwd);
  const inProject = policy.cwd !== policy.folder && work.kind !== "memory";
  // In lower case, `memory.md` is an ordinary name for a page of the user's.
  if (basename(given) !== basename(own) && (inProject || existsSync(path))) return undefined;
  if (!isBare(given)) {
    const isStray = isWithin(path, policy.folder) && isBare(relative(policy.folder, path)) && !existsSync(path);
    return isStray && MEMORY_FILES.includes(own) ? own : undefined;
  }
  if (!inProject) return own;
  if (existsSync(path)) return undefined;
  // Projects have an AGENTS.md too, and the user may want one made. Memory is taken to be the bot's.
  if (access === "write" && !MEMORY_FILES.includes(own)) throw ambiguous(given, own);
  return own === "AGENTS.md" ? undefined : own;
}

/** A name with no folder, or with only `memory/`. */
function isBare(path: string): boolean {
  return /^(memory\/)?[^/]+$/i.test(path);
}

/**
 * Refuses an append that could mean either the bot's file or the project's file of that name. Unlike an edit, it quotes
 * no text that would tell which, and it could put personal notes in the user's repository.
 */
export function refuseAmbiguousAppend(caller: Caller, given: string, path: string): void {
  const { policy } = caller;
  const own = botFileNamed(basename(given));
  if (!own || basename(own) !== basename(given) || policy.cwd === policy.folder) return;
  if (botFileMeant(caller, given, "write")) return;
  if (!isWithin(path, policy.cwd) || !isBare(relative(policy.cwd, path))) return;
  if (isBare(given)) throw ambiguous(given, own);
  if (existsSync(path)) return;
  throw new Error(`The project has no ${given}. Your own is ${botName(own)}. To make the project one, use write_file.`);
}

function ambiguous(given: string, own: string): Error {
  return new Error(
    `Not written: say which ${given} you mean. Your own is ${botName(own)}, and the project's is ./${given}.`,
  );
}

/**
 * Falls back on a name that looks the same. A model cannot see, and so does not copy, the narrow space in the name of a
 * macOS screenshot, or whether an accent is a character of its own.
 */
function resolveLookAlike(policy: Policy, given: string, access: Access): string {
  const allowed = (path: string): string[] => {
    try {
      return [resolvePath(policy, path, access)];
    } catch {
      return [];
    }
  };
  const [exact = expandPath(given, policy.cwd)] = allowed(given);
  const matches = inspect(exact) ? [] : [...new Set(lookAlikes(exact).flatMap(allowed))];
  if (matches.length > 1) {
    throw new Error(`Several names look like ${given}. Give one exactly:\n${matches.map(spelledOut).join("\n")}`);
  }
  return matches[0] ?? resolvePath(policy, given, access);
}

/** The existing paths that look like this one. A part with no look-alike is kept, as it may be about to be created. */
function lookAlikes(path: string): string[] {
  if (path === sep || inspect(path)) return [path];
  const name = basename(path);
  const folders = lookAlikes(dirname(path));
  const exact = folders.map((folder) => join(folder, name));
  if (exact.some(inspect)) return exact.filter(inspect);
  const wanted = appearance(name);
  const similar = folders.flatMap(entriesOf).filter(([, entry]) => appearance(entry.name) === wanted);
  return similar.length > 0 ? similar.map(([found]) => found) : exact;
}

/** The same for names that differ only in their kind of space, quote or dash, in width, or in what cannot be seen. */
function appearance(name: string): string {
  return name
    .replace(/[\uff01-\uff5e\ufb00-\ufb06…]/g, (char) => char.normalize("NFKC"))
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .normalize("NFC")
    .replace(/\s+/g, " ")
    .replace(/[‘’ʼ]/g, "'")
    .replace(/[“”„]/g, '"')
    .replace(/[\u2010-\u2014\u2212]/g, "-")
    .trim();
}

/** The error for a missing file, with the name beside it that was probably meant. */
export function noSuchFile(policy: Policy, given: string, path: string, kind = "file"): Error {
  const visible = entriesOf(dirname(path)).filter(([sibling]) => permits(policy, sibling, "read"));
  const names = visible.map(([, { name }]) => name);
  return new Error(`There is no ${kind} ${given}.${didYouMean(basename(path), names)}`);
}
