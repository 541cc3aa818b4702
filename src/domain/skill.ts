// A skill as the rest of the program sees it: what its SKILL.md says, where it is, and whether it can be used.

export type SkillSource = "workspace" | "project" | "home" | "extra" | "builtin";
/**
 * `unavailable`: a requirement is not met. `shadowed`: a skill of the same name has priority. `invalid`: see its
 * problems.
 */
export type SkillStatus = "ready" | "unavailable" | "disabled" | "shadowed" | "invalid";

/** Something wrong with a SKILL.md. Only an error keeps the skill from loading. */
export interface Problem {
  level: "error" | "warning";
  /** Names the cause and the fix. */
  message: string;
  line?: number;
}

export interface Requirements {
  bins?: string[];
  /** One of these is enough. */
  anyBins?: string[];
  env?: string[];
  os?: string[];
  /** The names of MCP servers. */
  mcp?: string[];
}

/** What a SKILL.md says about itself. It is cached as JSON, so what a file does not say is absent. */
export interface Manifest {
  /** The frontmatter's `name`. */
  alias?: string;
  /** On one line, with `when_to_use` added. Empty only when the skill is invalid. */
  description: string;
  version?: string;
  author?: string;
  tags?: string[];
  argumentHint?: string;
  allowedTools?: string[];
  /** The body goes into every prompt. */
  always?: true;
  /** `disable-model-invocation`: only the user can call it. */
  userOnly?: true;
  /** `user-invocable: false`: only the model can load it. */
  modelOnly?: true;
  requires?: Requirements;
  /** The variable that holds its key. */
  primaryEnv?: string;
  /** Commands that install a missing program. They are shown to the user, and never run. */
  install?: string[];
  problems?: Problem[];
}

export interface Skill extends Manifest {
  /** Its folder's name, or the frontmatter's if the folder has a generic one such as `ts`. */
  name: string;
  /** Set when `name` is the frontmatter's. What is stored under the folder's name still counts. */
  folderName?: string;
  /** A second key of this skill's in `skills.entries`: `folderName`, unless that may be meant for another folder. */
  folderEntry?: string;
  /** The SKILL.md, by the path that the model is told. */
  path: string;
  /** The skill's folder and its SKILL.md, with links resolved. */
  folder: string;
  file: string;
  /** The folder that it was found under. */
  root: string;
  source: SkillSource;
  /** Changes whenever the SKILL.md does. */
  stamp: string;
  /** When the SKILL.md was last written or put in place. Absent when there is no such file. */
  changedAt?: number;
  status: SkillStatus;
  /**
   * It is nested deep in a collection and has the name of another skill, so it gets none of the grants for that name.
   */
  hasContestedName?: true;
  /** The secrets under its name were given to another skill of that name, so it gets none until the owner confirms. */
  isGrantSuspended?: true;
  /** This is a guest's or a group's view of the skill, in which only some of its files can be read. */
  shared?: true;
  /** Why it is not ready, each with its fix. */
  reasons: string[];
}

/** The list of skills that goes into the system prompt. */
export interface Summary {
  text: string;
  /** A note for the owner, when some description did not fit. Each message then gets its best matches added. */
  shortfall?: string;
}

/** Every skill that an audience can see at one moment. While nothing changes, each turn gets the same object. */
export interface SkillSet {
  /** By priority, then by name, whatever their status. */
  all: Skill[];
  /** Those that the model may be told about: ready or unavailable, and not for the user only. */
  offered: Skill[];
  /** Those whose body goes into every prompt. */
  always: Skill[];
  /** The skill that a folder name or a frontmatter name stands for, in any letter case, with `_` for `-`. */
  find(name: string): Skill | undefined;
  /** The skill whose SKILL.md this real path is. */
  at(file: string): Skill | undefined;
  /** The prompt's list of the offered skills, within `budget` tokens. Those in `inPrompt` are there in full already. */
  summary(options: { budget: number; favourites: string[]; inPrompt: Skill[] }): Summary;
  /** Real folders that must be readable for these skills to work. */
  folders: string[];
  /** What kept a folder from being searched in full. */
  warnings: string[];
}

/** How a skill's body came into a turn. With `guess`, nanobot chose it for a small model. */
export type Via = "read_file" | "skill" | "command" | "mention" | "job" | "guess";
