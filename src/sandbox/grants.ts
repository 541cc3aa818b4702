// The variables that the config grants to commands, and in which form: as they are, or as a stand-in for a secret.
import { createHmac } from "node:crypto";
import type { Config } from "../config/config.ts";
import { isSecretName } from "../config/secret-values.ts";
import { holdsSecret, type Secrets } from "../config/secrets.ts";
import type { Skill } from "../domain/skill.ts";
import { requestKey, type AccessRequest } from "./access.ts";
import type { Policy } from "./policy.ts";

export interface Grant {
  name: string;
  value: string;
  /** Absent for `allowedEnvKeys`. */
  skill?: string;
  /** `plain` is no secret. `raw` is a secret that commands must really hold. */
  form: "plain" | "raw" | "standIn";
  /** Where the proxy may send it. With none, the owner is asked. */
  hosts: string[];
}

export interface StandIn extends Grant {
  /** What commands get in place of the value. */
  standIn: string;
  /** The hosts that the proxy has sent the real value to, for this command. */
  sentTo: Set<string>;
}

export type Grantee = Pick<Skill, "name" | "folderEntry" | "source" | "hasContestedName" | "isGrantSuspended">;

/** The hosts of the built-in skills' keys. They are not in a SKILL.md, since no skill's text can grant hosts. */
const BUILT_IN_HOSTS: Record<string, string[]> = { github: ["api.github.com", "github.com", "uploads.github.com"] };

/** What `allowedEnvKeys` grants to every command of the owner's. */
export function sharedGrants(config: Config, secrets: Secrets, policy: Policy): Grant[] {
  const { allowedEnvKeys, hosts, raw } = config.tools.exec;
  return allowedEnvKeys.flatMap((name) =>
    grant({ name, value: config.env[name], hosts: hosts[name] ?? [] }, raw, secrets, policy),
  );
}

/** Grants are matched by the skill's name and source, which a SKILL.md cannot choose. A project's skills get none. */
export function grantsTo(config: Config, secrets: Secrets, policy: Policy, skill: Grantee): Grant[] {
  if (skill.source === "project" || skill.hasContestedName) return [];
  const isConfirmed = policy.granted.some((request) => request.kind === "skill" && request.skill === skill.name);
  const builtIn = skill.source === "builtin" ? (BUILT_IN_HOSTS[skill.name] ?? []) : [];
  const grants = [...new Set([skill.name, skill.folderEntry ?? skill.name])].flatMap((key) => {
    const { env = {}, hosts = [], hostsOf = {}, raw = [] } = config.skills.entries[key] ?? {};
    return Object.entries(env).flatMap(([name, value]) =>
      grant({ name, value, skill: key, hosts: [...builtIn, ...hosts, ...(hostsOf[name] ?? [])] }, raw, secrets, policy),
    );
  });
  return skill.isGrantSuspended && !isConfirmed ? grants.filter(({ form }) => form === "plain") : grants;
}

/** All that a command gets. `loaded` has the most recent skill first, and that one alone brings its raw secrets. */
export function grantsOfCommand(config: Config, secrets: Secrets, policy: Policy, loaded: Grantee[]): Grant[] {
  const ofSkills = loaded.flatMap((skill, index) =>
    grantsTo(config, secrets, policy, skill).filter(({ form }) => form !== "raw" || index === 0),
  );
  const all = [...ofSkills, ...sharedGrants(config, secrets, policy)];
  return all.filter((each) => all.find(({ name }) => name === each.name) === each);
}

function grant(
  { name, value, skill, hosts }: Pick<Grant, "name" | "skill" | "hosts"> & { value?: string },
  raw: string[],
  secrets: Secrets,
  policy: Policy,
): Grant[] {
  if (value === undefined || policy.audience !== "private" || secrets.isOwn(value)) return [];
  const isRaw = raw.includes(name) || isGranted(policy, { kind: "raw", name, skill });
  const approved = policy.granted.flatMap((request) =>
    request.kind === "key" && request.name === name && request.skill === skill ? [request.host] : [],
  );
  const form = isRaw ? "raw" : needsStandIn(name, value) ? "standIn" : "plain";
  return [{ name, value, skill, form, hosts: hosts.length > 0 ? [...hosts, ...approved] : [] }];
}

/** An id may look as random as a key, but it belongs in a URL's path, where a stand-in would never be replaced. */
export function needsStandIn(name: string, value: string): boolean {
  return holdsSecret(name, value) && (!/(^|_)ID$/i.test(name) || isSecretName(name));
}

export function isGranted({ granted }: Policy, request: AccessRequest): boolean {
  return granted.some((each) => requestKey(each) === requestKey(request));
}

/** How the keys of well-known services begin. Their libraries often refuse a key that begins otherwise. */
const PUBLIC_PREFIX =
  /^(sk-(ant|proj|or)-|sk-|[sr]k_(live|test)_|gh[pousr]_|github_pat_|glpat-|xox[bp]-|xapp-|tvly-|pplx-|hf_|ntn_|r8_|gsk_|fc-|AIza)/;

/** A stand-in stays the same, so that it still works after a tool has saved it. It says nothing about the value. */
export function withStandIn(secret: Grant, salt: string): StandIn {
  const digest = createHmac("sha256", salt).update(JSON.stringify([secret.skill, secret.name]));
  const prefix = PUBLIC_PREFIX.exec(secret.value)?.[0] ?? "";
  return { ...secret, sentTo: new Set(), standIn: `${prefix}standin${digest.digest("hex").slice(0, 32)}` };
}
