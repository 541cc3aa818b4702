// Lists, saves and removes the secrets that are granted to skills.
import type { ListedSecret, NewSecret, SavedSecret, SecretParts } from "../assistant/operations.ts";
import { findSecrets } from "../config/secrets.ts";
import type { Skill, SkillSet } from "../domain/skill.ts";
import { NotFoundError, UsageError } from "../lib/errors.ts";
import { HOST_PATTERN_FORM, parseHostPattern } from "../lib/http/host-pattern.ts";
import { didYouMean } from "../lib/text/suggest.ts";
import { grantsTo, needsStandIn, sharedGrants } from "../sandbox/grants.ts";
import { policyFor } from "../sandbox/policy.ts";
import { scriptsOf } from "../skills/doctor.ts";
import { confirmGrant } from "../skills/grant-owner.ts";
import { readBody } from "../skills/read.ts";
import { editConfig } from "../store/config-file.ts";
import { maskStored } from "../store/mask-stored.ts";
import { maskHistory } from "./terminal/history.ts";

const MAX_VALUE = 20_000;
const MAX_SUGGESTED_HOSTS = 3;
const SAMPLE_HOST = /^(www\.)?example\.(com|org|net)$/;

/** The list never holds a secret's value. */
export async function listSecrets({ config, secrets, skills }: SecretParts): Promise<ListedSecret[]> {
  const [set, policy] = [await skills("private"), policyFor(config, "private")];
  const ofSkills = Object.keys(config.skills.entries).flatMap((key) => {
    const skill = skillUnder(set, key);
    const grantee = { name: key, source: skill?.source === "builtin" ? ("builtin" as const) : ("workspace" as const) };
    const state = !skill ? ("no skill" as const) : skill.isGrantSuspended ? ("suspended" as const) : undefined;
    return grantsTo(config, secrets, policy, grantee).map((grant) => ({ ...grant, state }));
  });
  return [...ofSkills, ...sharedGrants(config, secrets, policy).map((grant) => ({ ...grant, state: undefined }))].map(
    ({ skill, name, form, hosts, state }) => ({ skill, name, form, hosts, state: state ?? "active" }),
  );
}

export interface SkillSecrets {
  saved: ListedSecret[];
  /** The variables that it asks for, and that nothing grants. */
  missing: string[];
  suggestedHosts: string[];
}

export async function secretsOfSkill(parts: SecretParts, typed: string): Promise<SkillSecrets> {
  const skill = (await parts.skills("private")).find(typed);
  if (!skill) throw new NotFoundError("There is no skill of that name.");
  const all = await listSecrets(parts);
  const saved = all.filter((each) => each.skill && [skill.name, skill.folderEntry].includes(each.skill));
  const granted = new Set([...saved, ...all.filter((each) => !each.skill)].map(({ name }) => name));
  const wanted = new Set([skill.requires?.env ?? [], skill.primaryEnv ?? []].flat());
  return { saved, missing: [...wanted].filter((name) => !granted.has(name)), suggestedHosts: hostsNamedBy(skill) };
}

function skillUnder({ all }: SkillSet, key: string): Skill | undefined {
  return all.find(({ name, folderEntry, source }) => (name === key || folderEntry === key) && source !== "project");
}

/** No error repeats what was typed in place of a name, since that may be the secret. */
export async function saveSecret(parts: SecretParts, secret: NewSecret): Promise<SavedSecret> {
  const { config, db } = parts;
  const { name, value, hosts = [], raw = false } = secret;
  requireSavable(parts, secret);
  const skill = await grantee(parts, secret);
  const key = skill?.name ?? secret.skill;
  const before = config.skills.entries[key];

  let entry = { env: { [name]: value }, hosts, hostsOf: before?.hostsOf ?? {}, raw: [name] };
  editConfig(config.paths, ({ skills }) => {
    const known = skills.entries[key];
    const others = known?.raw.filter((each) => each !== name) ?? [];
    // A new value stays raw, unless it is given hosts now.
    const isRaw = raw || (hosts.length === 0 && known?.raw.includes(name));
    entry = {
      ...entry,
      hosts: [...new Set([...(known?.hosts ?? []), ...hosts])],
      raw: isRaw ? [...others, name] : others,
    };
    return {
      [`${entryKey(key)}.env.${name}`]: value,
      ...(hosts.length > 0 && { [`${entryKey(key)}.hosts`]: entry.hosts }),
      ...((isRaw || known?.raw.includes(name)) && { [`${entryKey(key)}.raw`]: entry.raw }),
    };
  });

  // The key is meant for the skill that is there now. Other keys under its name may have been given to another.
  const hasOthers = Object.keys(before?.env ?? {}).some((other) => other !== name);
  const isSuspended = Boolean(skill?.isGrantSuspended) && hasOthers;
  if (skill && !isSuspended) await db.whenWritable(() => confirmGrant(db, skill));

  const saved = { ...config, skills: { ...config.skills, entries: { ...config.skills.entries, [key]: entry } } };
  const secrets = findSecrets(saved);
  await maskStored(db, secrets.mask(value) === value ? [] : [value], secrets.mask);
  maskHistory(config.paths.state, secrets.mask);
  const grants = grantsTo(saved, secrets, policyFor(config, "private"), {
    name: key,
    source: skill?.source ?? "workspace",
  });
  const { form = "plain", hosts: allowed = [] } = grants.find((grant) => grant.name === name) ?? {};
  const state = !skill ? "no skill" : isSuspended ? "suspended" : "active";
  const suggestedHosts = skill && form === "standIn" && allowed.length === 0 ? hostsNamedBy(skill) : [];
  return { skill: key, name, form, hosts: allowed, state, suggestedHosts };
}

function requireSavable({ secrets }: SecretParts, { name, value, hosts = [], raw }: NewSecret): void {
  if (!/^[A-Za-z_]\w{0,99}$/.test(name) || (/[a-z]/.test(name) && /\d/.test(name) && needsStandIn("", name))) {
    throw new UsageError("After the skill comes the variable's name, such as TAVILY_API_KEY, and then the value.");
  }
  if (!value || value.length > MAX_VALUE || value.includes("\0")) {
    throw new UsageError(`The value must be text of 1 to ${MAX_VALUE} characters.`);
  }
  if (/\$\{\w+\}/.test(value)) {
    throw new UsageError(
      "In the config, ${NAME} stands for a variable. Put the value in a variable, and name that there.",
    );
  }
  if (secrets.isOwn(value)) {
    throw new UsageError("That is one of nanobot's own keys, which no command is given. Make another.");
  }
  secrets.refuseMasks(value);
  if (!hosts.every(parseHostPattern)) throw new UsageError(`--host ${HOST_PATTERN_FORM}.`);
  if (raw && hosts.length > 0) throw new UsageError("A raw value is not limited to hosts. Give --host or --raw.");
}

/** Undefined for a skill that is yet to be installed. */
async function grantee({ skills }: SecretParts, { skill: typed }: NewSecret): Promise<Skill | undefined> {
  const set = await skills("private");
  const skill = set.find(typed);
  if (skill?.source === "project") {
    throw new UsageError(`${skill.name} is a project's skill, which gets only what tools.exec.allowedEnvKeys lists.`);
  }
  const hint = skill
    ? ""
    : didYouMean(
        typed,
        set.all.map(({ name }) => name),
      );
  if (hint || (!skill && !/^[\p{Ll}\p{Lo}\d][\p{Ll}\p{Lo}\d._-]{0,63}$/u.test(typed))) {
    throw new NotFoundError(`There is no skill of that name.${hint}`);
  }
  return skill;
}

/** The hosts in a skill's text, those of APIs first. The text can only suggest them. */
/** The instructions often name only the page where one signs up, and a script the host that takes the key. */
function hostsNamedBy(skill: Skill): string[] {
  if (skill.status === "invalid") return [];
  const hostsIn = (text: string): string[] => text.toLowerCase().match(/(?<=https:\/\/)[a-z\d-]+(\.[a-z\d-]+)+/g) ?? [];
  const inScripts = [...scriptsOf(skill)].flatMap(({ read }) => {
    try {
      return hostsIn(read().toString());
    } catch {
      // The doctor reports a script that cannot be read.
      return [];
    }
  });
  const named = [...hostsIn(readBody(skill)), ...inScripts].filter((host) => !SAMPLE_HOST.test(host));
  const isApi = (host: string): number => Number(/\bapi/.test(host));
  return [...new Set(named)].toSorted((a, b) => isApi(b) - isApi(a)).slice(0, MAX_SUGGESTED_HOSTS);
}

export async function removeSecret({ config, skills }: SecretParts, typed: string, name: string): Promise<void> {
  const skill = (await skills("private")).find(typed);
  const key = [typed, skill?.name, skill?.folderEntry].find(
    (each) => each && Object.hasOwn(config.skills.entries[each]?.env ?? {}, name),
  );
  if (!key) throw new NotFoundError("That skill has no such variable. The list of secrets shows those that there are.");
  editConfig(config.paths, ({ skills: { entries } }) => {
    const { env = {}, raw = [] } = entries[key] ?? {};
    if (Object.keys(env).every((other) => other === name)) return { [entryKey(key)]: undefined };
    const stillRaw = raw.includes(name) && { [`${entryKey(key)}.raw`]: raw.filter((other) => other !== name) };
    return { [`${entryKey(key)}.env.${name}`]: undefined, ...stillRaw };
  });
}

/** Gives a skill the secrets that were given to another of its name. Returns its name. */
export async function confirmSecrets({ db, skills }: SecretParts, typed: string): Promise<string> {
  const skill = (await skills("private")).find(typed);
  if (!skill?.isGrantSuspended) throw new NotFoundError("No skill of that name has secrets that are suspended.");
  await db.whenWritable(() => confirmGrant(db, skill));
  return skill.name;
}

function entryKey(skill: string): string {
  return `skills.entries."${skill}"`;
}
