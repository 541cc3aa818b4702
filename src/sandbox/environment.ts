// The environment variables that a command gets. They come from an allow list, so that no secret is inherited.
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { configuredPath, type Config } from "../config/config.ts";
import type { Secrets } from "../config/secrets.ts";
import type { Skill } from "../domain/skill.ts";
import { proxyEnvironment } from "../lib/http/proxy.ts";
import type { Policy } from "./policy.ts";

export type Environment = Record<string, string>;

/** What ordinary commands need: the locale, the time zone and the certificates to trust. */
const ORDINARY =
  /^(LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME|SSL_CERT_(FILE|DIR)|(CURL|REQUESTS)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO)$/i;

/** Nothing may wait for a person at a terminal. */
const UNATTENDED = {
  TERM: "dumb",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
  NO_COLOR: "1",
  npm_config_update_notifier: "false",
};

/** All that a command gets of the environment, in a conversation that has loaded those skills. */
export function commandEnvironment(
  config: Config,
  secrets: Secrets,
  policy: Policy,
  loaded: Skill[] = [],
): Environment {
  const granted = policy.audience === "private" ? config.tools.exec.allowedEnvKeys : [];
  const inherited = Object.entries(config.env).filter(([name]) => ORDINARY.test(name) || granted.includes(name));
  const grants = Object.fromEntries(
    loaded.flatMap((skill) => Object.entries(grantsTo(config, secrets, policy, skill))),
  );
  return {
    LANG: "C.UTF-8",
    ...UNATTENDED,
    ...withoutBotSecrets(secrets, inherited),
    ...grants,
    ...proxyEnvironment(config.env, grants),
    PATH: searchPath(config, policy),
    HOME: policy.home,
    TMPDIR: policy.tmp,
  };
}

/**
 * The variables that the config grants to a skill. Grants are matched by the folder's name, which a SKILL.md cannot
 * choose. A project's skills get none.
 */
export function grantsTo(
  config: Config,
  secrets: Secrets,
  policy: Policy,
  skill: Pick<Skill, "name" | "source" | "hasContestedName" | "folderEntry">,
): Environment {
  if (policy.audience !== "private" || skill.source === "project" || skill.hasContestedName) return {};
  const entries = [skill.folderEntry ?? skill.name, skill.name].map((key) => config.skills.entries[key]);
  return withoutBotSecrets(
    secrets,
    entries.flatMap((entry) => Object.entries(entry?.env ?? {})),
  );
}

function withoutBotSecrets(secrets: Secrets, variables: [string, string | undefined][]): Environment {
  const passed = variables.flatMap(([name, value]) =>
    value === undefined || secrets.isOwn(value) ? [] : [[name, value] as const],
  );
  return Object.fromEntries(passed);
}

function searchPath(config: Config, policy: Policy): string {
  const { pathPrepend, pathAppend } = config.tools.exec;
  const configured = (path = ""): string[] =>
    path
      .split(delimiter)
      .filter(Boolean)
      .map((folder) => configuredPath(config, folder));
  const inherited = (config.env.PATH ?? "/usr/local/bin:/usr/bin:/bin")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder));
  // Last come the Node that runs us, for skills' scripts, and what the agent installs with `pip --user`.
  const own = [dirname(process.execPath), join(policy.home, ".local/bin")];
  return [...new Set([...configured(pathPrepend), ...inherited, ...configured(pathAppend), ...own])].join(delimiter);
}

export function findProgram(name: string, path: string): string | undefined {
  const candidates = isAbsolute(name) ? [name] : path.split(delimiter).map((folder) => join(folder, name));
  return candidates.find((file) => {
    try {
      if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
      accessSync(file, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}
