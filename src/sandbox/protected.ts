// The files in a project that make git, an editor or a shell run something, later and outside the sandbox.
// The agent may read them, but may neither change nor create them.
import { basename, dirname, join } from "node:path";
import { expandPath, isWithin, realPath } from "../config/paths.ts";
import { ancestors, entriesOf, follow, inspect, readSmallFile } from "./disk.ts";
import { permits, type Policy } from "./policy.ts";
import { gitFoldersOf } from "./repository.ts";

/** At the top of a project, and of each repository in it. */
const RUN_WHEN_OPENED = `
  .gitmodules .githooks .husky .pre-commit-config.yaml lefthook.yml .lefthook.yml lefthook-local.yml
  .vscode .idea .zed .devcontainer .devcontainer.json .exrc .nvimrc .nvim.lua .dir-locals.el
  .mcp.json .claude/settings.json .claude/settings.local.json .claude/hooks .codex .gemini/settings.json
  .cursor/mcp.json .cursor/hooks.json
  .envrc mise.toml .mise.toml .bashrc .bash_profile .profile .zshenv .zprofile .zshrc .gitconfig`
  .trim()
  .split(/\s+/);

/** In a repository's `.git`. `commondir` would send git to another folder for the others. */
const GIT_CONTROLS = ["hooks", "config", "config.worktree", "commondir"];
/** The same in any repository, however deep, and the `.git` file that points to one. */
const GIT_CONTROL_PATH =
  /\/\.git(\/(modules\/.+\/|worktrees\/[^/]+\/)?(hooks(\/.*)?|config(\.worktree)?|commondir))?$/is;

/** A turn searches a whole project for repositories once. After that, it looks for new ones in this many folders. */
const FOLDERS_SEARCHED_AGAIN = 500;
const NOT_SEARCHED = /^(\.|node_modules$|venv$)/;

/** Whether the file tools must refuse to write to this real path, although it is in a writable folder. */
export function isProtected(policy: Policy, path: string): boolean {
  const projects = projectsOf(policy);
  if (projects.length === 0) return false;
  const isGitControl = (project: string): boolean =>
    isWithin(path, project) && GIT_CONTROL_PATH.test(path.slice(project.length));
  // Many disks ignore letter case.
  const isListed = (place: string): boolean => isWithin(path.toLowerCase(), place.toLowerCase());
  return projects.some(isGitControl) || protectedPaths(policy).some(isListed);
}

/** The paths in the writable folders that must stay as they are now, with all that is under them. Most do not exist. */
export function protectedPaths(policy: Policy): string[] {
  const tops = projectsOf(policy).flatMap((project) =>
    // Repositories inside the workspace are the agent's own, which it may clone and remove, so they are not protected.
    project === policy.folder ? [project] : [project, ...repositoriesUnder(project, policy)],
  );
  const named = tops.flatMap((top) => [...RUN_WHEN_OPENED.map((name) => join(top, name)), ...gitControlsOf(top)]);
  return [...new Set(named.flatMap(withLinks))].filter(
    (path) => permits(policy, path, "write") && !policy.writable.some((folder) => isWithin(folder, path)),
  );
}

/** The terminal's project, `sandboxRwBinds`, and the workspace if it is a repository. */
function projectsOf({ audience, writable, folder, home, tmp }: Policy): string[] {
  if (audience !== "private") return [];
  return writable.filter((path) => (path === folder ? inspect(join(path, ".git")) : path !== home && path !== tmp));
}

/** The shallowest folders come first. */
function repositoriesUnder(project: string, { knownRepositories }: Policy): string[] {
  const known = knownRepositories?.get(project);
  const maxFolders = known ? FOLDERS_SEARCHED_AGAIN : Infinity;
  const repositories = new Set(known?.filter((folder) => inspect(join(folder, ".git"))));
  const folders = [project];
  for (const folder of folders) {
    for (const [path, entry] of entriesOf(folder)) {
      if (entry.name === ".git" && folder !== project) repositories.add(folder);
      const isSearched = entry.isDirectory() && !NOT_SEARCHED.test(entry.name);
      if (isSearched && folders.length < maxFolders) folders.push(path);
    }
  }
  knownRepositories?.set(project, [...repositories]);
  return [...repositories];
}

function gitControlsOf(top: string): string[] {
  const dotGit = join(top, ".git");
  const found = gitFoldersOf(top);
  if (!found) return [dotGit];
  const gitFolder = found.common;
  const controls = [found.own, gitFolder, ...innerGitFolders(gitFolder)].flatMap((folder) =>
    GIT_CONTROLS.map((name) => join(folder, name)),
  );
  const config = readSmallFile(join(gitFolder, "config"));
  const settings = (key: string): string[] =>
    [...config.matchAll(new RegExp(String.raw`^[ \t]*${key}[ \t]*=[ \t]*"?([^"#;\n]+)`, "gim"))].map(([, value = ""]) =>
      value.trim(),
    );
  return [
    ...(inspect(dotGit)?.isFile() ? [dotGit] : []),
    ...controls,
    // A hook is often a link to a script in the work tree.
    ...entriesOf(join(gitFolder, "hooks")).flatMap(([path, entry]) => (entry.isSymbolicLink() ? path : [])),
    ...settings("hooksPath").map((path) => expandPath(path, top)),
    // The files that the config includes.
    ...settings("path").map((path) => expandPath(path, gitFolder)),
  ];
}

/** Those of submodules and linked work trees. A submodule's name may hold slashes. */
function innerGitFolders(gitFolder: string): string[] {
  const search = (folder: string): string[] =>
    entriesOf(folder).flatMap(([path, entry]) => {
      if (!entry.isDirectory()) return [];
      return inspect(join(path, "HEAD")) ? [path, ...innerGitFolders(path)] : search(path);
    });
  return ["modules", "worktrees"].flatMap((name) => {
    const folder = join(gitFolder, name);
    return inspect(folder)?.isDirectory() ? search(folder) : [];
  });
}

/** Where a path really leads, and each link on the way there, which must not be pointed elsewhere. */
function withLinks(path: string): string[] {
  const links = [path, ...ancestors(path)].filter((each) => inspect(each)?.isSymbolicLink());
  if (links.length === 0) return [path];
  const places = links.flatMap((link) => [
    join(follow(dirname(link), [])?.real ?? dirname(link), basename(link)),
    ...(follow(link, [])?.links.map((each) => each.path) ?? []),
  ]);
  try {
    return [...places, realPath(path)];
  } catch {
    // The links go round in a circle.
    return places;
  }
}
