// The access policy: which folders an audience may read and write, and whether it has the network.
import { join, sep } from "node:path";
import { configuredPath, type Config } from "../config/config.ts";
import { isWithin, realPath, standardFolder } from "../config/paths.ts";
import type { Audience } from "../domain/work.ts";
import { PACKAGE_ROOT } from "../lib/package-root.ts";
import { fingerprint } from "../lib/text/fingerprint.ts";
import type { AccessRequest } from "./access.ts";
import { foldersOfProject } from "./repository.ts";

/**
 * What a turn may access. The sandbox enforces it for commands, and `files.ts` for the daemon itself. All paths have
 * their links resolved. A path inside `hidden` is closed, unless another list opens a deeper folder that holds it.
 */
export interface Policy {
  audience: Audience;
  /** The audience's own folder, with its memory and downloads: the workspace, for the owner. */
  folder: string;
  cwd: string;
  /** The HOME and the temp folder that commands get. Both are kept between commands. */
  home: string;
  tmp: string;
  writable: string[];
  readable: string[];
  /** Skills' folders, of which only the parts that `isSharedPart` names are readable. */
  shared: string[];
  hidden: string[];
  /** True means public addresses, through the proxy. */
  network: boolean | "open";
  /** What the owner has allowed during this turn. A folder is also added to the lists above. */
  granted: AccessRequest[];
  /** Some of that was allowed only once, so the commands that start from now on end with the turn. */
  isTemporary?: boolean;
  /** By project, the repositories that `protected.ts` has found in it during this turn. */
  knownRepositories?: Map<string, string[]>;
}

/** `skillFolders` are the real folders of the skills that this audience sees. */
export function policyFor(config: Config, audience: Audience, skillFolders: string[] = []): Policy {
  const { paths } = config;
  const { sandboxRoBinds, sandboxRwBinds, network } = config.tools.exec;
  const own = join(paths.state, "audiences", folderNameOf(audience));
  const [home, tmp] = [join(own, "home"), join(own, "tmp")];
  const databaseFiles = ["", "-wal", "-shm"].map((suffix) => paths.database + suffix);
  const hidden = [standardFolder(), paths.config, paths.state, ...databaseFiles];

  if (audience !== "private") {
    const folder = join(own, "files");
    const access = { writable: [folder, home, tmp], readable: [], shared: skillFolders, granted: [] };
    return {
      audience,
      folder,
      cwd: folder,
      home,
      tmp,
      ...access,
      hidden: [...hidden, paths.workspace],
      network: Boolean(network),
    };
  }
  const project = paths.project ? foldersOfProject(paths.project, [paths.home, ...hidden]) : [];
  const writable = [paths.workspace, ...project, home, tmp];
  const readWrite = sandboxRwBinds.map((path) => configuredPath(config, path));
  const readOnly = sandboxRoBinds.map((path) => configuredPath(config, path));
  const opens = (folder: string, path: string): boolean =>
    path !== folder &&
    isWithin(path, folder) &&
    !hidden.some((closed) => isWithin(path, closed) && isWithin(closed, folder));
  // Skip a bind inside a writable folder: it is open already, and the agent could replace it with a link to anywhere.
  const resolved = (binds: string[]): string[] =>
    binds.filter((path) => ![...writable, ...readWrite].some((folder) => opens(folder, path))).map(realPath);
  return {
    audience,
    folder: paths.workspace,
    cwd: paths.project ?? paths.workspace,
    home,
    tmp,
    writable: [...writable, ...resolved(readWrite)],
    readable: [...resolved(readOnly), ...skillFolders],
    shared: [],
    hidden,
    network,
    granted: [],
    knownRepositories: new Map(),
  };
}

const MAX_FOLDER_NAME = 100;

/**
 * Two audiences never share a folder. Any character but a letter, a digit, `-` or `:` is spelled out. A name gets a
 * hash if it is too long for a file name, or has capitals, which some disks do not tell from small letters.
 */
function folderNameOf(audience: Audience): string {
  const name = audience
    .replace(/[^a-zA-Z\d:-]/gu, (char) => `%${Buffer.from(char).toString("hex")}`)
    .replaceAll(":", "_");
  return name.length > MAX_FOLDER_NAME || /[A-Z]/.test(name)
    ? `${name.slice(0, MAX_FOLDER_NAME)}.${fingerprint(audience)}`
    : name;
}

/**
 * Whether guests and groups may read a path within a skill's folder: its instructions, scripts, references, assets and
 * templates. The rest of the folder, and any dotfile, is where a skill keeps its owner's settings and data.
 */
export function isSharedPart(relativePath: string): boolean {
  const isPart = /^(skill\.md$|(scripts|references|assets|templates)(\/|$))/i.test(relativePath);
  return isPart && !relativePath.includes(`${sep}.`);
}

/** Where npm has installed nanobot as a dependency. The packages that it loads lie beside it there. */
const INSTALLED_IN = /^.*?\/node_modules(?=\/)/.exec(PACKAGE_ROOT) ?? [];

/** Never writable, even when the terminal's project holds them: the daemon runs these unconfined. */
export const OWN_CODE: string[] = [
  ...["dist", "node_modules", "builtin-skills", "workspace-template"].map((folder) => join(PACKAGE_ROOT, folder)),
  ...INSTALLED_IN,
];

export type Access = "read" | "write";

/** Whether the policy allows that access to a path whose links have been resolved. */
export function permits(policy: Policy, path: string, access: Access): boolean {
  const depth = (folders: string[]): number =>
    folders.reduce((deepest, folder) => (isWithin(path, folder) ? Math.max(deepest, folder.length) : deepest), -1);
  const hidden = depth(policy.hidden);
  if (depth(policy.writable) > hidden) return access === "read" || depth(OWN_CODE) < 0;
  if (access === "write") return false;
  const shared = depth(policy.shared);
  const inSkill = path.slice(shared + 1);
  return depth(policy.readable) > hidden || (shared > hidden && (inSkill === "" || isSharedPart(inSkill)));
}
