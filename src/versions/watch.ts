// Keeps what a turn finds, and what the bot is about to change and has changed.
import { text } from "../agent/messages.ts";
import type { Assistant } from "../chat/assistant.ts";
import { describeError } from "../errors.ts";
import type { SkillLibrary } from "../skills/library.ts";
import type { SkillSet } from "../skills/skill.ts";
import { lastVersionId, setOrigin, versionsAfter, type Version } from "../store/versions.ts";
import { isRecord } from "../text/keys.ts";
import type { Output, Scope, ToolDefinition } from "../tools/define.ts";
import { EDITED, keep } from "./keep.ts";
import { Lookout } from "./lookout.ts";
import { WRITERS, type Estimate, type Reach } from "./reach.ts";

export function withVersions(assistant: Assistant): Assistant {
  const { config, db, log } = assistant;
  const lookout = new Lookout(config, db);

  const skills: SkillLibrary = async (audience) => {
    const set = await assistant.skills(audience);
    try {
      await lookout.catchUp(set);
      lookout.checkShare();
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

  /** Keeps the state before a call. The returned function keeps the state after it, and gives the doctor's findings. */
  async function prepare(reach: Reach, scope: Scope): Promise<() => Promise<string>> {
    if (reach.searches) await search();
    const [subjects, listed, roots] = [reach.subjects(), lookout.listed, lookout.rootsStamp()];
    keep(db, subjects, EDITED);
    const mark = lastVersionId(db);

    return async () => {
      keep(db, subjects, EDITED);
      const moved = lastVersionId(db) > mark || lookout.rootsStamp() !== roots;
      const set = reach.searches || (reach.mayChangeOthers && moved) ? await search() : undefined;
      if (lastVersionId(db) === mark) return "";
      // Another turn may have been the first to see a change, so the store says what has happened since the mark.
      const reached = new Set([...subjects, ...reach.subjects()].map(({ path }) => path));
      const isOurs = ({ path }: Version): boolean =>
        reached.has(path) || (reach.mayChangeOthers && listed.get(path)?.stamp !== lookout.listed.get(path)?.stamp);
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
