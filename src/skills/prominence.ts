// Which skills are likely to be used, judged by the library alone. They get the room when the prompt cannot list all.
import type { Skill } from "../domain/skill.ts";
import { isEverydayTopic } from "./topics.ts";

/** A folder with no more skills than this was put together by hand. A larger one is a collection, mostly unused. */
const SMALL_ROOT = 30;
/** A skill that changed this much later than most of its collection must have been added or edited on its own. */
const LATER_MS = 60_000;
/** Words in names that say what kind of thing a skill is, and not what it is for. */
const GENERIC = new Set(
  `agent agents ai an and api app assistant auto automation best builder cli code create creator expert for from gen generator
  guide helper integration management manager mcp my of plus practices pro server skill skills the to tool tools with`.split(
    /\s+/,
  ),
);

/**
 * All the skills, the likeliest first: those in small folders and the built-in ones, then those that were added or
 * edited singly, and then one for each everyday subject, and for each other subject that several skills share.
 */
export function byProminence(skills: Skill[]): Skill[] {
  const roots = [...groupBy(skills, ({ root }) => [root]).values()];
  const handPicked = roots.filter(({ length }) => length <= SMALL_ROOT).flat();
  const addedLater = roots.flatMap(changedLater).toSorted((a, b) => changedAt(b) - changedAt(a));
  const ready = skills.filter(({ status }) => status === "ready");
  const order = [...handPicked, ...addedLater.slice(0, SMALL_ROOT), ...onePerSubject(ready), ...ready, ...skills];
  return [...new Set(order)];
}

const changedAt = (skill: Skill): number => skill.changedAt ?? 0;

function changedLater(skills: Skill[]): Skill[] {
  const usual = Float64Array.from(skills, changedAt).toSorted()[Math.floor(skills.length / 2)] ?? 0;
  return skills.filter((skill) => changedAt(skill) > usual + LATER_MS);
}

/** The subjects are the words of the names, the everyday and the commonest first. The shortest name is taken as the most general skill. */
function onePerSubject(skills: Skill[]): Skill[] {
  const subjectsOf = ({ name }: Skill): string[] =>
    (name.toLowerCase().match(/[^\s\d_.-]{2,}/g) ?? []).filter((word) => !GENERIC.has(word));
  const subjects = [...groupBy(skills, subjectsOf)].map(([word, group]) => ({
    group,
    isEveryday: isEverydayTopic(word),
  }));
  return subjects
    .filter(({ group, isEveryday }) => isEveryday || group.length > 1)
    .toSorted((a, b) => Number(b.isEveryday) - Number(a.isEveryday) || b.group.length - a.group.length)
    .map(({ group }) => group.reduce((best, skill) => (skill.name.length < best.name.length ? skill : best)));
}

function groupBy(skills: Skill[], keysOf: (skill: Skill) => string[]): Map<string, Skill[]> {
  const groups = new Map<string, Skill[]>();
  for (const skill of skills) {
    for (const key of keysOf(skill)) {
      const group = groups.get(key) ?? [];
      groups.set(key, group);
      group.push(skill);
    }
  }
  return groups;
}
