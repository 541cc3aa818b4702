// Imports the skills that the user has added to OpenClaw, with their keys and whether they are off.
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expandPath, isWithin } from "../../../config/paths.ts";
import { findSecrets } from "../../../config/secrets.ts";
import type { Manifest } from "../../../domain/skill.ts";
import { UsageError } from "../../../lib/errors.ts";
import { inspect } from "../../../sandbox/disk.ts";
import { needsStandIn } from "../../../sandbox/grants.ts";
import { discover, skillRoots, type FoundSkill } from "../../../skills/discover.ts";
import { foldName, realNameOf } from "../../../skills/names.ts";
import { parseSkill } from "../../../skills/parse.ts";
import { readSkillText, splitSkill } from "../../../skills/read.ts";
import { hashesOf, type SkillFiles } from "../../skills/install/skill-files.ts";
import { readInstalledSkill, replaceFolder, workspaceSkillPath } from "../../skills/install/workspace.ts";
import { fieldsOf, type Fields } from "../files.ts";
import { decideImport, importOrLeaveOut, recordImported, wasImported, type OpenClawContext } from "./context.ts";
import { fieldsAt, stringsOf } from "./home.ts";
import { importListEntries, importSettings, keyPart } from "./settings.ts";
import { resolveValue } from "./values.ts";

/** Installed packages belong to the Python or the Node that installed them. */
const PACKAGES = ["node_modules", ".venv", "venv"];
const NOT_COPIED = [".git", ...PACKAGES];

interface TheirSkill {
  /** Its name here. */
  name: string;
  folder: string;
  manifest: Manifest;
  /** What OpenClaw's config may call it, the most likely first. */
  keys: string[];
  /** It lies in a folder that we search too. */
  isShared: boolean;
}

export async function importSkills(context: OpenClawContext): Promise<void> {
  const { home } = context;
  const extraDirs = stringsOf(fieldsAt(home.settings, "skills.load").extraDirs).map((path) =>
    expandPath(path, home.folder),
  );
  await importOrLeaveOut(context, "The extra folders of skills", () =>
    importListEntries(
      context,
      "skills.extraDirs",
      extraDirs.filter((path) => existsSync(path)),
    ),
  );

  const entries = new Map(
    Object.entries(fieldsAt(home.settings, "skills.entries")).map(([key, entry]) => [key, fieldsOf(entry)]),
  );
  const unused = new Set(entries.keys());
  const allowed = Array.isArray(home.agent.settings.skills) ? stringsOf(home.agent.settings.skills) : undefined;
  for (const skill of await findSkills(context)) {
    const key = skill.keys.find((each) => entries.has(each)) ?? "";
    const entry = entries.get(key) ?? {};
    unused.delete(key);
    const isOff = entry.enabled === false || (!skill.isShared && allowed?.every((name) => !skill.keys.includes(name)));
    await importOrLeaveOut(context, `The skill ${skill.name}`, async () => {
      // It is turned off before it arrives, and gets its keys only once it is sure to be the skill that they are for.
      const turnOff = (): void =>
        importListEntries(context, "agents.defaults.disabledSkills", isOff ? [skill.name] : []);
      if (skill.isShared) turnOff();
      else await copySkill(context, skill, turnOff);
      await importKeys(context, skill.name, entry, skill);
    });
  }
  for (const key of unused) {
    const entry = entries.get(key) ?? {};
    if (entry.enabled === false) continue;
    context.leaveOut(
      `The skill ${key}`,
      "it comes with OpenClaw or a plugin. Install it with nanobot skills install, and import again",
    );
    await importKeys(context, key, entry);
  }
}

/** In OpenClaw's order of priority, and then those that we have anyway. Of two with one name, the first is taken. */
async function findSkills(context: OpenClawContext): Promise<TheirSkill[]> {
  const { folder, workspace, agent } = context.home;
  const theirs = [
    join(workspace, "skills"),
    join(workspace, ".agents", "skills"),
    join(folder, "skills"),
    join(agent.folder, "workshop-skills"),
  ];
  const ours = skillRoots(context.config, "private").map(({ path }) => path);
  const found = (roots: string[]): FoundSkill[] =>
    roots
      .filter((path) => existsSync(path))
      .flatMap((path) => discover({ path, source: "home" }, realpathSync.native).found);
  const shared = found(ours).filter(({ fault }) => !fault);

  const skills = new Map<string, TheirSkill>();
  for (const skill of [...found(theirs), ...shared]) {
    await importOrLeaveOut(context, skill.path, () => {
      if (skill.fault) throw new UsageError(skill.fault);
      const isShared = shared.some((other) => other.folder === skill.folder);
      if (!isShared && ![folder, workspace].some((place) => isWithin(skill.folder, place))) {
        throw new UsageError(`it is a link to ${skill.folder}. If that is yours, add it to skills.extraDirs`);
      }
      const text = readSkillText(skill.file);
      const manifest = parseSkill(text, skill.name);
      const name = realNameOf(skill.name, manifest.alias) ?? skill.name;
      const skillKey = /skillKey["']?\s*:\s*["']?([\w.-]+)/.exec(splitSkill(text).yaml ?? "")?.[1];
      const keys = [skillKey ?? [], manifest.alias ?? [], skill.name].flat();
      if (!skills.has(foldName(name))) {
        skills.set(foldName(name), { name, folder: skill.folder, manifest, keys, isShared });
      } else if (!isShared) throw new UsageError("another skill of its name comes first");
    });
  }
  return [...skills.values()];
}

/** Throws if another skill has its name here. Otherwise it calls `beforeItArrives`, and then copies the files. */
async function copySkill(
  context: OpenClawContext,
  { name, folder }: TheirSkill,
  beforeItArrives: () => void,
): Promise<void> {
  const { config, report, leaveOut } = context;
  const files = await readInstalledSkill(folder, NOT_COPIED);
  for (const [path, item] of files) {
    const staysInside =
      !("link" in item) || (!item.link.startsWith("/") && isWithin(resolve(folder, dirname(path), item.link), folder));
    if (staysInside) continue;
    files.delete(path);
    leaveOut(`${path} in the skill ${name}`, "it is a link out of the skill");
  }
  const [item, target] = [`skill:${name}`, workspaceSkillPath(config, name)];
  const summary = (contents: SkillFiles): string => JSON.stringify([...hashesOf(contents)].map(String).toSorted());
  const present = inspect(target);
  const ours = present?.isDirectory() ? summary(await readInstalledSkill(target, NOT_COPIED)) : present && "a link";
  const step = decideImport(context, item, summary(files), ours);
  if (step === "edited" && !wasImported(context, item)) {
    throw new UsageError("you have another skill of that name here");
  }
  if (step === "edited") leaveOut(`The newer files of the skill ${name}`, "you have changed or removed it here");
  if (step === "have") report.alreadyHere++;
  beforeItArrives();
  if (step !== "write") return;

  if (!context.dryRun) {
    mkdirSync(config.paths.state, { recursive: true, mode: 0o700 });
    replaceFolder(
      target,
      files,
      config.paths.state,
      NOT_COPIED.filter((inner) => inspect(join(target, inner))),
    );
  }
  recordImported(context, item, summary(files));
  report.skills.push(name);
  const packages = PACKAGES.find((inner) => existsSync(join(folder, inner)));
  if (packages) leaveOut(`${packages} in the skill ${name}`, "ask the bot to install the skill's packages again");
}

/** In OpenClaw every skill had every variable of its `.env`. Here a skill gets those that it says it needs. */
async function importKeys(context: OpenClawContext, name: string, entry: Fields, skill?: TheirSkill): Promise<void> {
  const { home } = context;
  const { primaryEnv, requires } = skill?.manifest ?? {};
  const needed = [...(primaryEnv ? [primaryEnv] : []), ...(requires?.env ?? [])];
  const main = primaryEnv ?? (needed.length === 1 ? needed[0] : undefined);
  if (entry.apiKey && !main) {
    context.leaveOut(
      `The key of the skill ${name}`,
      `no skill here names its variable. Set it in skills.entries.${name}.env`,
    );
  }
  const global = skill && !skill.isShared ? needed.filter((variable) => home.variables[variable]) : [];
  const variables = {
    ...Object.fromEntries(global.map((variable) => [variable, home.variables[variable]])),
    ...(main && entry.apiKey ? { [main]: entry.apiKey } : {}),
    ...fieldsOf(entry.env),
  };
  for (const [variable, written] of Object.entries(variables)) {
    await importOrLeaveOut(context, `${variable} for the skill ${name}`, () => {
      const value = resolveValue(home, written);
      if (!value) return;
      if (findSecrets(context.config).isOwn(value)) {
        throw new UsageError("it is the bot's own key too, which no command gets. Give the skill a separate one");
      }
      const key = `skills.entries.${keyPart(name)}.env.${keyPart(variable)}`;
      importSettings(context, { [key]: value });
      const { hosts = [], raw = [], env = {} } = context.config.skills.entries[name] ?? {};
      const willAsk = needsStandIn(variable, env[variable] ?? "") && hosts.length === 0 && !raw.includes(variable);
      const { settings, keysWithoutHosts } = context.report;
      if (willAsk && settings.includes(key)) keysWithoutHosts.push({ skill: name, variable });
    });
  }
}
