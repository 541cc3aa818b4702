// The environment variables that every command gets. They come from an allow list, so that no secret is inherited.
// grants.ts adds what the config grants.
import { spawnSync } from "node:child_process";
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { configuredPath, type Config } from "../config/config.ts";
import { looksPlain } from "../config/secret-values.ts";
import { PACKAGE_ROOT } from "../lib/package-root.ts";
import { fingerprint } from "../lib/text/fingerprint.ts";
import { systemProgram } from "./confine/system.ts";
import { toolchainEnv } from "./confine/toolchains.ts";
import { inspect, readSmallFile } from "./disk.ts";
import { writeBytes } from "./files.ts";
import { RELAY_PORT, relayAddress } from "./network/relay.ts";
import { BUNDLE_VARIABLES, EXTRA_VARIABLES, type Trust } from "./network/trust.ts";
import type { Policy } from "./policy.ts";

export type Environment = Record<string, string>;

/** What the build makes of inside/, apart from the Perl programs. */
export const HELPERS = join(PACKAGE_ROOT, "dist", "sandbox");

/** What ordinary commands need: the locale, the time zone and the certificates to trust. */
const ORDINARY = new RegExp(
  `^(LANG|LANGUAGE|LC_\\w+|TZ|USER|LOGNAME|SSL_CERT_DIR|${[...BUNDLE_VARIABLES, ...EXTRA_VARIABLES].join("|")})$`,
);
/** Where the user gets packages from. These are passed on unless they hold a login. */
const MIRRORS =
  /^(p?npm_config_registry|YARN_NPM_REGISTRY_SERVER|PIP_((EXTRA_)?INDEX_URL|TRUSTED_HOST)|UV_((EXTRA_)?INDEX_URL|DEFAULT_INDEX)|GOPROXY|HF_ENDPOINT)$/i;

/** Nothing may wait for a person at a terminal. */
const UNATTENDED = {
  TERM: "dumb",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  NO_COLOR: "1",
  npm_config_update_notifier: "false",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
};

/** Where package managers put programs, within HOME. */
const PNPM_HOME = ".local/share/pnpm";
const INSTALLED_PROGRAMS = [
  ".local/bin",
  "go/bin",
  ".cargo/bin",
  ".bun/bin",
  ".deno/bin",
  PNPM_HOME,
  `${PNPM_HOME}/bin`,
];
/** Skills use these names, which Debian and macOS have only with a 3 at the end. */
const UNVERSIONED = ["python", "pip"];

/** For a command with no sandbox. Nothing that the agent has installed is on its PATH. */
export function unconfinedEnvironment(config: Config, policy: Policy): Environment {
  const inherited = Object.entries(config.env).flatMap(([name, value]) =>
    value !== undefined && ORDINARY.test(name) ? [[name, value] as const] : [],
  );
  const own = { PATH: searchPath(config, []), HOME: config.paths.home, TMPDIR: policy.tmp };
  return { LANG: "C.UTF-8", ...UNATTENDED, ...Object.fromEntries(inherited), ...own };
}

/** The PATH of a command in a sandbox. What the agent has installed comes before the user's own programs. */
export function sandboxPath(config: Config, policy: Policy): string {
  const path = searchPath(
    config,
    INSTALLED_PROGRAMS.map((folder) => join(policy.home, folder)),
  );
  const lacking = UNVERSIONED.filter((name) => !findProgram(name, path) && findProgram(`${name}3`, path));
  return [path, ...lacking.map((name) => join(HELPERS, "unversioned", name))].join(delimiter);
}

/** For a command in a sandbox: installs go to its HOME, where later commands find them. */
export function sandboxEnvironment(config: Config, policy: Policy): Environment {
  const path = sandboxPath(config, policy);
  const globalPackages = path.split(delimiter).map((folder) => join(folder, "../lib/node_modules"));
  const ownPackages = join(policy.home, ".local/lib/node_modules");
  const isOwners = policy.audience === "private";
  return {
    ...unconfinedEnvironment(config, policy),
    ...toolchainEnv(path),
    ...(isOwners && mirrors(config)),
    PATH: path,
    HOME: policy.home,
    npm_config_prefix: join(policy.home, ".local"),
    npm_config_yes: "true",
    PNPM_HOME: join(policy.home, PNPM_HOME),
    NODE_PATH: [...new Set([ownPackages, ...globalPackages.filter((folder) => existsSync(folder))])].join(delimiter),
    // The system's Python cannot be written here, so there is nothing to break.
    PIP_BREAK_SYSTEM_PACKAGES: "1",
    PYTHONPATH: join(HELPERS, "python"),
    NANOBOT_USER_HOME: config.paths.home,
    GIT_CONFIG_SYSTEM: ensureFile(policy, "gitconfig", gitConfig(config, isOwners ? policy.cwd : undefined)),
  };
}

/** Adds what the helpers in inside/ need, and sends every connection to the proxy if there is one. */
export function withHelpers(env: Environment, proxyAddress: string | undefined): Environment {
  const preload = `--require ${JSON.stringify(join(HELPERS, "node-preload.js"))}`;
  const helped = {
    ...env,
    PATH: [join(HELPERS, "bin"), env.PATH].join(delimiter),
    NODE_OPTIONS: [preload, env.NODE_OPTIONS].filter(Boolean).join(" "),
  };
  if (!proxyAddress) return helped;
  const [host, port] = proxyAddress.split(":");
  const names = ["http_proxy", "https_proxy", "all_proxy"].flatMap((name) => [name, name.toUpperCase()]);
  return {
    ...Object.fromEntries(Object.entries(helped).filter(([name]) => !/^no_proxy$/i.test(name))),
    ...Object.fromEntries(names.map((name) => [name, `http://${proxyAddress}`])),
    NANOBOT_PROXY: `${host}:${port}`,
    // agent-browser starts its browser anew when the proxy changes, so it gets the address that is no one command's.
    AGENT_BROWSER_PROXY: `http://${Number(port) === RELAY_PORT ? relayAddress(0) : proxyAddress}`,
    // Chromium skips a proxy for localhost, and would then miss the machine's servers that the owner has listed.
    AGENT_BROWSER_PROXY_BYPASS: "<-loopback>",
  };
}

/**
 * Points programs at copies of the user's certificates, whose own files lie outside the sandbox, and at the proxy's
 * `authority`. The bundle also holds the system's, since it replaces them.
 */
export function certificateEnvironment(trust: Trust, policy: Policy, authority: string | undefined): Environment {
  const extra = [...trust.usersCertificates(), ...(authority ? [authority] : [])];
  if (extra.length === 0) return {};
  const naming = (variables: string[], name: string, certificates: string[]): [string, string][] => {
    const file = ensureFile(policy, name, `${certificates.join("\n")}\n`);
    return variables.map((variable) => [variable, file]);
  };
  const bundle = naming(BUNDLE_VARIABLES, "bundle.pem", [...extra, ...trust.systemCertificates()]);
  return Object.fromEntries([
    ...bundle,
    // wget reads none of those variables.
    ["WGETRC", ensureFile(policy, "wgetrc", `ca_certificate = ${bundle[0]?.[1]}\n`)],
    ...naming(EXTRA_VARIABLES, "extra.pem", extra),
  ]);
}

/** A file with this content in the sandbox's temp folder. It is written again if a command has removed or changed it. */
function ensureFile(policy: Policy, name: string, content: string): string {
  const path = join(policy.tmp, ".nanobot", `${fingerprint(content).slice(0, 8)}-${name}`);
  try {
    if (inspect(path)?.size !== Buffer.byteLength(content)) writeBytes(policy, path, content);
  } catch {
    // The disk is full, or the agent put something else there. It must still be able to run the command that mends that.
  }
  return path;
}

/** As the system's config, so that a repository's own name and email win. Without a `project`, the user's are not used. */
function gitConfig({ paths, env }: Config, project: string | undefined): string {
  const configHome = env.XDG_CONFIG_HOME || join(paths.home, ".config");
  const hasConfig = [join(paths.home, ".gitconfig"), join(configHome, "git/config")].some((file) => existsSync(file));
  const git = project && hasConfig && systemProgram("git", [project]);
  const query = [
    "config",
    "--global",
    "--includes",
    "--get-regexp",
    String.raw`^(user\.(name|email)|init\.defaultbranch)$`,
  ];
  const options = { cwd: project, env: { HOME: paths.home, XDG_CONFIG_HOME: configHome }, timeout: 2000 };
  const found = git ? (spawnSync(git, query, { ...options, encoding: "utf8" }).stdout ?? "") : "";
  const settings = [...`user.name nanobot\nuser.email nanobot@localhost\n${found}`.matchAll(/^(\w+)\.(\w+) (.*)$/gm)];
  const lines = settings.map(([, section, key, value]) => `[${section}]\n${key} = ${JSON.stringify(value)}\n`);
  return `[include]\npath = /etc/gitconfig\n${lines.join("")}`;
}

/** From the user's variables, or else from the config files of npm and pip, which may also hold logins. */
function mirrors({ paths, env }: Config): Environment {
  const setting = (key: string, ...files: string[]): string | undefined =>
    new RegExp(String.raw`^\s*${key}\s*=\s*"?([^\s"]+)`, "m").exec(
      files.map((file) => readSmallFile(join(paths.home, file))).join("\n"),
    )?.[1];
  const pipFiles = [".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf"];
  const registry = env.npm_config_registry ?? env.NPM_CONFIG_REGISTRY ?? setting("registry", ".npmrc");
  const all = {
    npm_config_registry: registry,
    // pnpm reads ~/.npmrc, but not npm's variables.
    pnpm_config_registry: registry,
    PIP_INDEX_URL: setting("index-url", ...pipFiles),
    PIP_TRUSTED_HOST: setting("trusted-host", ...pipFiles),
    ...env,
  };
  return Object.fromEntries(
    Object.entries(all).flatMap(([name, value]) =>
      value && MIRRORS.test(name) && looksPlain(value) ? [[name, value]] : [],
    ),
  );
}

function searchPath(config: Config, installed: string[]): string {
  const { pathPrepend, pathAppend } = config.tools.exec;
  const configured = (path = ""): string[] =>
    path
      .split(delimiter)
      .filter(Boolean)
      .map((folder) => configuredPath(config, folder));
  const inherited = (config.env.PATH ?? "/usr/local/bin:/usr/bin:/bin")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder));
  // Last comes the Node that runs us, for skills' scripts.
  const folders = [...configured(pathPrepend), ...installed, ...inherited, ...configured(pathAppend)];
  return [...new Set([...folders, dirname(process.execPath)])].join(delimiter);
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
