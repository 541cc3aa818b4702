// Searches every registry that is turned on, side by side.
import type { Config } from "../../../config/config.ts";
import { describeError, OperationError, UsageError } from "../../../lib/errors.ts";
import { oneLine, withoutFullStop } from "../../../lib/text/clip.ts";
import { counted } from "../../../lib/text/format.ts";
import { searchClawHub } from "./clawhub.ts";
import type { OnlineSkill } from "./registry.ts";
import { searchSkillsSh } from "./skills-sh.ts";

const REGISTRIES = [
  { key: "clawhub", title: "ClawHub", search: searchClawHub },
  { key: "skillsSh", title: "skills.sh", search: searchSkillsSh },
] as const;
const MAX_RESULTS = 50;
const MAX_QUERY = 200;

export interface OnlineResults {
  /** The registries' best matches first, taken from each in turn. */
  skills: OnlineSkill[];
  /** One for each registry that could not be searched. */
  warnings: string[];
}

/** Only the words are sent. Throws when no registry answers. */
export async function searchRegistries(
  config: Config,
  words: string,
  { limit = 10, signal = new AbortController().signal }: { limit?: number; signal?: AbortSignal } = {},
): Promise<OnlineResults> {
  const query = oneLine(words);
  if (!query || query.length > MAX_QUERY) {
    throw new UsageError(`Search with a few words, up to ${MAX_QUERY} characters.`);
  }
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_RESULTS) {
    throw new UsageError(`--limit needs a whole number from 1 to ${MAX_RESULTS}.`);
  }
  const registries = REGISTRIES.filter(({ key }) => config.skills.registries[key].enabled);
  if (registries.length === 0) {
    throw new UsageError("Every registry is turned off, in skills.registries in the config.");
  }

  const warnings: string[] = [];
  const lists = await Promise.all(
    registries.map(({ title, search }) =>
      search(config, query, limit, signal).catch((error: unknown) => {
        signal.throwIfAborted();
        warnings.push(`Cannot search ${title}: ${withoutFullStop(describeError(error))}.`);
        return [];
      }),
    ),
  );
  if (warnings.length === registries.length) throw new OperationError(warnings.sort().join(" "));

  const bySource = new Map<string, OnlineSkill>();
  for (let place = 0; place < limit; place++) {
    for (const skill of lists.flatMap((list) => list[place] ?? [])) {
      const key = skill.source.toLowerCase();
      // Of two results for one skill, the one with a description is kept, in the place of the first.
      if (!bySource.get(key)?.description) bySource.set(key, skill);
    }
  }
  return { skills: [...bySource.values()].slice(0, limit), warnings };
}

/** Its source and figures on one line, and its description on the next. */
export function describeOnlineSkill({ source, version, downloads, description }: OnlineSkill): string {
  const figures = [version, downloads !== undefined && counted(downloads, "download")].filter(Boolean).join(", ");
  return `${source}${figures && ` (${figures})`}${description && `\n  ${description}`}`;
}
