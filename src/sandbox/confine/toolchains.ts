// What the programs on PATH need in order to run, without the credentials that lie beside them.
import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { isWithin } from "../../config/paths.ts";
import { entriesOf, follow, isProgram, isWithinAny, type Link } from "../disk.ts";

interface ToolchainNeeds {
  folders: string[];
  /** Variables that name the folders, as commands have another HOME. */
  env?: Record<string, string>;
}

/** Version managers, by the root folder of a PATH entry. */
const VERSION_MANAGERS: [RegExp, (root: string) => ToolchainNeeds][] = [
  [
    /^.*\/\.(?:py|rb|nod|go|j|pl)env(?=\/)/,
    (root) => ({ folders: [root], env: { [`${basename(root).slice(1).toUpperCase()}_ROOT`]: root } }),
  ],
  [/^.*\/\.volta(?=\/)/, (root) => ({ folders: [root], env: { VOLTA_HOME: root } })],
  [/^.*\/\.sdkman\/candidates(?=\/)/, (root) => ({ folders: [root] })],
  [/^.*\/\.asdf(?=\/)/, (root) => ({ folders: [root, join(root, "../.tool-versions")], env: { ASDF_DATA_DIR: root } })],
  [/^.*\/\.local\/share\/mise(?=\/)/, mise],
  [/^.*\/\.?cargo(?=\/bin$)/, rustup],
];

function rustup(cargo: string): ToolchainNeeds {
  const folder = cargo.replace(/cargo$/, "rustup");
  return existsSync(folder) ? { folders: [folder], env: { RUSTUP_HOME: folder } } : { folders: [] };
}

function mise(root: string): ToolchainNeeds {
  // The config chooses the versions, but can also hold variables and tokens.
  const config = join(root, "../../../.config/mise/config.toml");
  if (!existsSync(config) || !statSync(config).isFile() || /\benv\b|token/i.test(readFileSync(config, "utf8"))) {
    return { folders: [root], env: { MISE_DATA_DIR: root } };
  }
  return { folders: [root, config], env: { MISE_DATA_DIR: root, MISE_GLOBAL_CONFIG_FILE: config } };
}

const CODE = ["bin", "lib", "lib64", "libexec", "include"];

/**
 * A marker file that shows the parent of a `bin` to be an installation and not a project, and the parts to open beside
 * `CODE`.
 */
const INSTALLATIONS: [string, string[]][] = [
  ["pyvenv.cfg", ["pyvenv.cfg", "share"]],
  ["conda-meta", ["conda-meta", "share", "ssl"]],
  ["Cellar", ["Cellar", "Homebrew", "opt", "sbin", "share", "etc/ca-certificates", "etc/openssl@3"]],
  ["pkg/tool", ["pkg", "src", "go.env", "VERSION"]],
  ["lib/jvm.cfg", ["conf", "release"]],
  ["lib/node_modules", []],
  ["lib/pkgconfig", []],
  ["lib/ruby", []],
  ["lib/rustlib", []],
];

/** The parts of the installation that a folder of programs belongs to. */
function installedWith(folder: string, home: string): string[] {
  const prefix = dirname(folder);
  if (basename(folder) !== "bin" || isWithin(home, prefix)) return [];
  // ~/.local/share holds the data of every application, keyrings too.
  if (basename(prefix) === ".local") return CODE.map((part) => join(prefix, part));
  const parts = INSTALLATIONS.find(([sign]) => existsSync(join(prefix, sign)))?.[1];
  return parts ? [...CODE, ...parts].map((part) => join(prefix, part)) : [];
}

function managed(path: string): ToolchainNeeds[] {
  return VERSION_MANAGERS.flatMap(([pattern, needs]) => pattern.exec(path)?.map(needs) ?? []);
}

/** The variables by which the toolchains on a PATH find their files when HOME is not the user's. */
export function toolchainEnv(path: string): Record<string, string> {
  const needs = path.split(delimiter).filter(isAbsolute).toReversed().flatMap(managed);
  return Object.fromEntries(needs.flatMap(({ env = {} }) => Object.entries(env)));
}

export interface ToolchainPaths {
  open: string[];
  closed: string[];
  /** The links by which the open paths are known. */
  links: Link[];
}

/** What to open for a PATH, for our own Node and for the `named` paths, beyond `system`. Nothing reached by way of `avoid` counts. */
export function toolchains(
  { path, home, named = [] }: { path: string; home: string; named?: string[] },
  system: string[],
  avoid: string[],
): ToolchainPaths {
  const paths: ToolchainPaths = { open: [], closed: [], links: [] };
  const seen = new Set<string>();

  function open(given: string, accepts: (real: string) => boolean = () => true): string | undefined {
    const found = follow(given, avoid);
    if (!found || isWithin(home, found.real) || !accepts(found.real)) return undefined;
    paths.open.push(found.real);
    paths.links.push(...found.links);
    return found.real;
  }

  function openSurroundings(folder: string): void {
    if (seen.has(folder)) return;
    seen.add(folder);
    for (const needed of managed(folder).flatMap(({ folders }) => folders)) open(needed);
    // A package needs the packages beside it. Bundlers cache a project's variables there.
    const packages = /^.*?\/node_modules(?=\/)/.exec(folder)?.[0];
    if (packages && open(packages)) paths.closed.push(join(packages, ".cache"));
    const parts = installedWith(folder, home);
    for (const part of parts) open(part);
    if (parts.length > 0) openLinkedPrograms(folder);
  }

  function openLinkedPrograms(folder: string): void {
    for (const [file, entry] of entriesOf(folder)) if (entry.isSymbolicLink()) openProgram(file);
  }

  function openProgram(file: string): void {
    const real = open(file, isProgram);
    if (real && !isSystem(real)) openSurroundings(dirname(real));
  }

  const isSystem = (real: string): boolean => isWithinAny(real, system) && !isWithin(real, home);

  for (const entry of new Set(path.split(delimiter))) {
    const folder = open(entry);
    if (!folder) continue;
    // The system's own folders hold hundreds of links, and only hand-made ones lead out of it.
    if (!isSystem(folder) || folder === "/usr/local/bin") openLinkedPrograms(folder);
    if (isSystem(folder)) continue;
    openSurroundings(folder);
    for (const [file, { name }] of entriesOf(folder)) if (/^(\.|credentials)/.test(name)) paths.closed.push(file);
  }
  openProgram(process.execPath);
  for (const each of [...named, ...userPythonPackages(home)]) open(each);
  return paths;
}

/** The folders that hold what the user has installed with `pip install --user`. */
function userPythonPackages(home: string): string[] {
  const within = (folder: string, rest: string): string[] =>
    entriesOf(join(home, folder)).map(([version]) => join(version, rest));
  return [...within(".local/lib", "site-packages"), ...within("Library/Python", "lib/python/site-packages")];
}
