// Makes the SkillSet that an audience sees: the skills of every root, each with its status. While nothing changes on
// the disk or in the config, the same object is returned.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { Config } from "../config/config.ts";
import { isWithin, realPath } from "../config/paths.ts";
import type { Secrets } from "../config/secrets.ts";
import type { Skill, SkillSet, Summary } from "../domain/skill.ts";
import type { Audience } from "../domain/work.ts";
import { didYouMean } from "../lib/text/suggest.ts";
import { policyFor } from "../sandbox/policy.ts";
import type { Database } from "../store/database.ts";
import { moveSkillLoads } from "../store/skill-loads.ts";
import { discover, linkFollower, skillRoots, type Discovery, type FoundSkill, type SkillRoot } from "./discover.ts";
import { withSuspendedGrants } from "./grant-owner.ts";
import { describeAll, type DescribedSkill } from "./manifests.ts";
import { foldName, isNamedIn, realNames } from "./names.ts";
import { requirementCheck } from "./requirements.ts";
import { summarise } from "./summary.ts";
import type { SkillWatcher } from "./watcher.ts";

/** Looks at the disk and returns the skills that an audience sees now. */
export type SkillLibrary = (audience: Audience) => Promise<SkillSet>;

type Flagged = DescribedSkill & Pick<Skill, "hasContestedName" | "isGrantSuspended">;

interface Scan {
  root: SkillRoot;
  found: FoundSkill[];
  skills: DescribedSkill[];
  /** Those that have requirements. */
  withRequirements: DescribedSkill[];
  /** False when a file has to be read again. */
  isComplete: boolean;
  warnings: string[];
}

export function openSkillLibrary(config: Config, secrets: Secrets, db: Database, watcher?: SkillWatcher): SkillLibrary {
  const scans = new Map<string, Scan>();
  /** By root: the watcher's state just before the walk that its scan is from. */
  const walkedIn = new Map<string, string | undefined>();
  const sets = new Map<boolean, { scanned: Scan[]; named: Scan[]; statusKey: string; set: SkillSet }>();
  const { disabledSkills } = config.agents.defaults;
  const follow = linkFollower(config, db);

  async function scan(root: SkillRoot): Promise<Scan> {
    const last = scans.get(root.path);
    const state = await watcher?.stateOf(root.path);
    if (last?.isComplete && state !== undefined && state === walkedIn.get(root.path)) return last;
    const discovery = discover(root, follow, last?.found);
    watcher?.follow(root.path, discovery);
    const current = await scanOf(root, discovery, last);
    scans.set(root.path, current);
    walkedIn.set(root.path, state);
    return current;
  }

  async function scanOf(root: SkillRoot, { found, warnings }: Discovery, last: Scan | undefined): Promise<Scan> {
    if (last?.isComplete && isSame(last.found, found) && isSame(last.warnings, warnings)) return last;
    const skills = await describeAll(db, root.path, found);
    return {
      root,
      found,
      skills,
      withRequirements: skills.filter((skill) => skill.requires ?? skill.allowedTools),
      isComplete: !skills.some((skill) => skill.needsRetry),
      warnings,
    };
  }

  async function readSkills(audience: Audience): Promise<SkillSet> {
    const scanned: Scan[] = [];
    for (const root of skillRoots(config, audience)) scanned.push(await scan(root));
    const last = sets.get(audience === "private");
    const now = last && isSame(last.scanned, scanned) ? last.named : withRealNames(scanned);
    const unmet = requirementCheck(config, secrets, policyFor(config, audience));
    const withRequirements = now.flatMap((each) => each.withRequirements);
    const contested = new Set(Object.keys(config.skills.entries).flatMap((name) => contestedWinnerOf(name, now) ?? []));
    const suspended = withSuspendedGrants(config, db, () =>
      audience === "private" ? now.flatMap(({ skills }) => skills) : [],
    );
    const withFlags = (skill: DescribedSkill): Flagged =>
      contested.has(skill) || suspended.has(skill)
        ? {
            ...skill,
            ...(contested.has(skill) && { hasContestedName: true }),
            ...(suspended.has(skill) && { isGrantSuspended: true }),
          }
        : skill;
    const lacking = new Map([...withRequirements, ...suspended].map((skill) => [skill, unmet(withFlags(skill))]));
    const statusKey = JSON.stringify([...lacking.values(), suspended.size]);

    if (last?.statusKey === statusKey && last.named === now) return last.set;
    const owners = skillSet(assignStatuses(now, disabledSkills, lacking, withFlags), now, disabledSkills);
    const set = audience === "private" ? owners : asShared(owners);
    sets.set(audience === "private", { scanned, named: now, statusKey, set });
    if (now !== scanned && audience === "private") moveSkillLoads(db, set.all);
    return set;
  }

  // Read one at a time, or a hundred chats would each parse a new library. Callers that wait share the next read.
  let previousRead: Promise<unknown> = Promise.resolve();
  const waiting = new Map<Audience, Promise<SkillSet>>();
  return (audience) => {
    const next =
      waiting.get(audience) ?? previousRead.then(() => waiting.delete(audience)).then(() => readSkills(audience));
    waiting.set(audience, next);
    previousRead = Promise.allSettled([previousRead, next]).then(() => undefined);
    return next;
  };
}

function isSame<T>(before: T[], now: T[]): boolean {
  return before.length === now.length && now.every((item, index) => item === before[index]);
}

/**
 * The skill that wins this name, if it lies deep in a collection and another skill has the name too. What the config
 * grants to the name may be meant for the other skill, so the winner does not get it.
 */
function contestedWinnerOf(name: string, scans: Scan[]): DescribedSkill | undefined {
  const [first, ...others] = scans.flatMap(({ skills }) =>
    skills.filter((skill) => skill.name === name && skill.description),
  );
  const nested = first && dirname(first.path) !== first.root && dirname(dirname(first.path)) !== first.root;
  return nested && others.some(({ file }) => file !== first.file) ? first : undefined;
}

/** Gives the skills in generic folders their real names. */
function withRealNames(scans: Scan[]): Scan[] {
  const all = scans.flatMap(({ skills }) => skills);
  const names = realNames(all);
  if (names.size === 0) return scans;
  const folders = new Set([...names.keys()].map(({ name }) => name));
  const owners = new Set(
    [...folders]
      .filter((folder) => !contestedWinnerOf(folder, scans))
      .map((folder) => all.find(({ name, description }) => name === folder && description)),
  );
  const renamed = new Map<DescribedSkill, DescribedSkill>();
  for (const [skill, name] of names) {
    renamed.set(skill, {
      ...skill,
      name,
      folderName: skill.name,
      ...(owners.has(skill) && { folderEntry: skill.name }),
    });
  }
  const rename = (skills: DescribedSkill[]): DescribedSkill[] => skills.map((skill) => renamed.get(skill) ?? skill);
  return scans.map((scan) => ({
    ...scan,
    skills: rename(scan.skills),
    withRequirements: rename(scan.withRequirements),
  }));
}

/** Gives each skill its status. Of two with one name the first wins, unless it is broken. */
function assignStatuses(
  scans: Scan[],
  disabledNames: string[],
  lacking: Map<DescribedSkill, string[]>,
  withFlags: (skill: DescribedSkill) => Flagged,
): Skill[] {
  const disabled = new Set(disabledNames.map(foldName));
  const winners = new Map<string, DescribedSkill>();

  function statusOf(skill: DescribedSkill): Pick<Skill, "status" | "reasons"> {
    const errors = skill.problems?.filter((problem) => problem.level === "error") ?? [];
    if (errors.length > 0) {
      return {
        status: "invalid",
        reasons: errors.map(({ line, message }) => (line ? `Line ${line}: ${message}` : message)),
      };
    }
    const name = foldName(skill.name);
    const winner = winners.get(name);
    const advice = skill.source === "builtin" ? "" : " To use both, rename one.";
    if (winner) return { status: "shadowed", reasons: [`${winner.path} has the same name and comes first.${advice}`] };
    winners.set(name, skill);
    if (disabled.has(name) || (skill.folderName && disabled.has(foldName(skill.folderName)))) {
      return { status: "disabled", reasons: [`Turn it on with: nanobot skills enable ${skill.name}`] };
    }
    const reasons = lacking.get(skill) ?? [];
    return { status: reasons.length > 0 ? "unavailable" : "ready", reasons };
  }

  // `npx skills add` links one skill into several roots.
  const files = new Set<string>();
  const distinct = scans.flatMap(({ skills }) => skills).filter(({ file }) => !files.has(file) && files.add(file));
  return distinct.map((skill) => ({ ...withFlags(skill), ...statusOf(skill) }));
}

export function isUsable(skill: Skill): boolean {
  return skill.status === "ready" || skill.status === "unavailable";
}

/** Why a skill is not ready, with a chat command in place of a shell command. */
export function reasonsInChat({ name, status, reasons }: Skill): string[] {
  return status === "disabled" ? [`The owner can turn it on with \`/skill enable ${name}\`.`] : reasons;
}

export function explainUnusable(skill: Skill): string {
  return [`The skill ${skill.name} is ${skill.status}.`, ...reasonsInChat(skill)].join(" ");
}

function skillSet(all: Skill[], scans: Scan[], disabled: string[]): SkillSet {
  // A root that is itself a link is not made readable as a whole. Only the skills in it are.
  const roots = scans
    .filter(({ root, skills }) => skills.length > 0 && existsSync(root.path))
    .flatMap(({ root }) => {
      const real = realPath(root.path);
      return real === root.path || root.source === "builtin" ? [real] : [];
    });
  const isOpen = ({ folder }: Skill): boolean => roots.some((root) => isWithin(folder, root));
  const linked = all.filter((skill) => isUsable(skill) && !isOpen(skill));
  const unknownDisabled = disabled
    .filter((name) => !all.some((skill) => isNamedIn([name], skill)))
    .map(
      (name) =>
        `disabledSkills names "${name}", which is no skill's folder.${didYouMean(
          name,
          all.map((skill) => skill.name),
        )}`,
    );
  return {
    ...skillLookups(all),
    folders: [...roots, ...linked.map((skill) => skill.folder)],
    warnings: [...scans.flatMap((scan) => scan.warnings), ...unknownDisabled],
  };
}

/** Guests and groups may read only the usable skills' folders, not a whole root, which also holds disabled skills. */
function asShared(set: SkillSet): SkillSet {
  const all = set.all.map((skill): Skill => ({ ...skill, shared: true }));
  return { ...set, ...skillLookups(all), folders: all.filter(isUsable).map(({ folder }) => folder) };
}

const MAX_CACHED_SUMMARIES = 16;

/** The parts of a SkillSet that follow from its list of skills. */
export function skillLookups(all: Skill[]): Omit<SkillSet, "folders" | "warnings"> {
  const active = all.filter((skill) => skill.status !== "shadowed" && skill.status !== "invalid");
  const offered = all.filter((skill) => isUsable(skill) && !skill.userOnly);
  let names: Map<string, Skill> | undefined;
  // Cached, because a summary takes a pass over all the skills and every turn needs one.
  const summaries = new Map<string, Summary>();
  return {
    all,
    offered,
    always: offered.filter(({ always, status }) => always && status === "ready"),
    find(typed) {
      const claims = (skills: Skill[], key: "name" | "folderName" | "alias"): [string, Skill][] =>
        skills.flatMap((skill) => (skill[key] ? [[foldName(skill[key]), skill]] : []));
      // Reversed, because the last entry for a name wins: listed names, then other names, then inactive skills.
      names ??= new Map(
        [
          ...claims(active, "name"),
          ...claims(active, "folderName"),
          ...claims(active, "alias"),
          ...claims(all, "name"),
        ].toReversed(),
      );
      return names.get(foldName(typed));
    },
    at: (file) => active.find((skill) => skill.file === file),
    summary({ budget, favourites, inPrompt }) {
      const key = JSON.stringify([budget, favourites, inPrompt.map(({ name }) => name)]);
      const known = summaries.get(key);
      if (known) return known;
      if (summaries.size >= MAX_CACHED_SUMMARIES) summaries.clear();
      const listed = offered.filter((skill) => !inPrompt.includes(skill));
      const summary = summarise(listed, budget, favourites);
      summaries.set(key, summary);
      return summary;
    },
  };
}
