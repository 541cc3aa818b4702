// Keeps what a turn finds, and what the bot is about to change and has changed.
import { resolve } from "node:path";
import { text } from "../agent/messages.ts";
import type { Assistant } from "../chat/assistant.ts";
import { expandPath } from "../config/paths.ts";
import { describeError } from "../errors.ts";
import { resolvePath } from "../sandbox/files.ts";
import type { SkillLibrary } from "../skills/library.ts";
import type { SkillSet } from "../skills/skill.ts";
import { lastVersionId, setOrigin, versionsAfter, type Subject, type Version } from "../store/versions.ts";
import { isRecord } from "../text/keys.ts";
import type { Output, Scope, ToolDefinition } from "../tools/define.ts";
import { EDITED, keep } from "./keep.ts";
import { Lookout, SMALL_LIBRARY } from "./lookout.ts";
import { placeOf } from "./subjects.ts";

const MAX_WORDS = 500;

/** What one call of a tool may change. */
interface Reach {
  /** These are walked in full, before the call and after it. */
  subjects(): Subject[];
  /** Whether to search the library for skills that come, go or get another SKILL.md. */
  searches: boolean;
  /** Whether the call could be what changed a skill that it does not name. */
  strays: boolean;
}

type Estimate = (lookout: Lookout, input: Record<string, unknown>, scope: Scope) => Reach | undefined;

const WRITERS: Record<string, Estimate> = {
  write_file: reachOfEdit,
  edit_file: reachOfEdit,
  exec: reachOfCommand,
  mcp: (lookout, input, scope) => (input.action === "call" ? reachOfCommand(lookout, input, scope) : undefined),
};

export function withVersions(assistant: Assistant): Assistant {
  const { config, db, log } = assistant;
  const lookout = new Lookout(config, db);

  const skills: SkillLibrary = async (audience) => {
    const set = await assistant.skills(audience);
    try {
      await lookout.catchUp(set);
      lookout.patrol();
    } catch (error) {
      log.warn({}, `Versions could not be kept. ${describeError(error)}`);
    }
    return set;
  };

  async function search(): Promise<SkillSet> {
    const set = await assistant.skills("private");
    await lookout.catchUp(set);
    return set;
  }

  /** Keeps the state before a call. What it returns keeps the state after it, and gives what the model is to be told. */
  async function prepare(reach: Reach, scope: Scope): Promise<() => Promise<string>> {
    if (reach.searches) await search();
    const [subjects, listed, roots] = [reach.subjects(), lookout.listed, lookout.rootsStamp()];
    keep(db, subjects, EDITED);
    const mark = lastVersionId(db);

    return async () => {
      keep(db, subjects, EDITED);
      const moved = lastVersionId(db) > mark || lookout.rootsStamp() !== roots;
      const set = reach.searches || (reach.strays && moved) ? await search() : undefined;
      if (lastVersionId(db) === mark) return "";
      // Another turn may have been the first to see a change, so the store says what has happened since the mark.
      const reached = new Set([...subjects, ...reach.subjects()].map(({ path }) => path));
      const isOurs = ({ path }: Version): boolean =>
        reached.has(path) || (reach.strays && listed.get(path)?.stamp !== lookout.listed.get(path)?.stamp);
      const made = db.transaction(() => {
        const ours = versionsAfter(db, mark, EDITED).filter(isOurs);
        for (const { id } of ours) setOrigin(db, id, "bot");
        return ours;
      });
      if (made.length === 0) return "";
      const { reportChanges } = await import("./report.ts");
      return reportChanges(assistant, scope, made, {
        skills: set ?? scope.skills,
        existed: (path) => listed.has(path),
      });
    };
  }

  const watched = (tool: ToolDefinition, estimate: Estimate): ToolDefinition => ({
    ...tool,
    async run(input, scope, signal) {
      // No other audience can write to the workspace.
      const reach = scope.policy.audience === "private" && isRecord(input) && estimate(lookout, input, scope);
      if (!reach) return tool.run(input, scope, signal);
      const conclude = await prepare(reach, scope);
      const findings = (): Promise<string> =>
        conclude().catch((error: unknown) => `[The new version could not be kept: ${describeError(error)}]`);
      const output = await tool.run(input, scope, signal).catch(async (error: unknown) => {
        const found = await findings();
        throw found ? new Error(`${describeError(error)}\n\n${found}`, { cause: error }) : error;
      });
      return appended(output, await findings());
    },
  });

  const tools = assistant.tools.map((tool) => {
    const estimate = WRITERS[tool.spec.name];
    return estimate ? watched(tool, estimate) : tool;
  });
  return { ...assistant, skills, tools };
}

function appended(output: Output, words: string): Output {
  if (!words) return output;
  return typeof output === "string" ? [output, words].filter(Boolean).join("\n\n") : [...output, text(words)];
}

function reachOfEdit(lookout: Lookout, input: Record<string, unknown>, { policy }: Scope): Reach | undefined {
  let path: string;
  try {
    path = resolvePath(policy, String(input.path), "write");
  } catch {
    // The tool will say what is wrong with it.
    return undefined;
  }
  const files = lookout.files.filter((file) => placeOf(file).toLowerCase() === path.toLowerCase());
  const searches = lookout.isAmongSkills(path) || lookout.around(path) !== undefined;
  if (files.length === 0 && !searches) return undefined;
  return { subjects: () => [...files, ...[lookout.claiming(path) ?? []].flat()], searches, strays: false };
}

/** A command can do anything. In a large library, its words and the loaded skills say where to look. */
function reachOfCommand(lookout: Lookout, input: Record<string, unknown>, scope: Scope): Reach {
  const cwd = expandPath(typeof input.working_dir === "string" ? input.working_dir : ".", scope.policy.cwd);
  const said = typeof input.command === "string" ? input.command : JSON.stringify(input);
  // What is in quotes counts both whole and word by word.
  const pieces = [...said.split(/["']/), ...said.split(/[\s"'`;&|<>()=,]+/)].filter((piece) => piece.length < 500);
  const words = [...new Set([".", ...pieces])].slice(0, MAX_WORDS).map((word) => ({ word, path: resolve(cwd, word) }));
  const loaded = scope.loadedSkills();
  const isVague = ({ word, path }: (typeof words)[number]): boolean =>
    (/^\S*\bskills(\/\S*)?$/.test(word) || lookout.isAmongSkills(path)) && !lookout.around(path);
  const subjects = (): Subject[] => [
    ...new Set([
      ...lookout.everyday(),
      ...loaded.flatMap(({ folder }) => lookout.around(folder) ?? []),
      ...words.flatMap(({ word, path }) => lookout.claiming(path) ?? lookout.named(word.split("/")[0] ?? "")),
    ]),
  ];
  return { subjects, searches: scope.skills.all.length <= 2 * SMALL_LIBRARY || words.some(isVague), strays: true };
}
