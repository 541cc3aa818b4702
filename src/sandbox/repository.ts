// Finds the folders that git needs when nanobot is started in a subfolder, a linked work tree or a submodule.
import { dirname, join, resolve } from "node:path";
import { isWithin } from "../config/paths.ts";
import { ancestors, follow, inspect, readSmallFile } from "./disk.ts";

/**
 * The whole repository that a project lies in, since git changes all of it at a checkout, and its git folder if that
 * lies elsewhere. A repository that holds one of the `closed` paths, as one of dotfiles holds the home folder, is left out.
 */
export function foldersOfProject(project: string, closed: string[]): string[] {
  const mayOpen = (folder: string): boolean => !closed.some((path) => isWithin(path, folder));
  const top = [project, ...ancestors(project)].find((folder) => inspect(join(folder, ".git")));
  // Anyone can make a /tmp/.git, so git itself ignores a repository of another user's.
  if (!top || !mayOpen(top) || inspect(top)?.uid !== inspect(project)?.uid) return [project];
  const git = gitFoldersOf(top);
  if (!git || !inspect(join(git.own, "HEAD"))) return [project];
  return !isWithin(git.common, top) && mayOpen(git.common) && pointsBack(git, top) ? [top, git.common] : [top];
}

interface GitFolders {
  own: string;
  /** The one with the objects, hooks and config. It differs from `own` in a linked work tree. */
  common: string;
}

/** In a submodule or a linked work tree, `.git` is a file that names the folder. */
export function gitFoldersOf(top: string): GitFolders | undefined {
  const dotGit = join(top, ".git");
  const pointer = /^gitdir: (.+)/.exec(readSmallFile(dotGit))?.[1];
  const own = follow(pointer ? resolve(top, pointer.trim()) : dotGit, [])?.real;
  if (!own) return undefined;
  return { own, common: follow(resolve(own, readSmallFile(join(own, "commondir")).trim()), [])?.real ?? own };
}

/** A `.git` file can name any folder. Only one that names this work tree in return is really its git folder. */
function pointsBack({ own, common }: GitFolders, top: string): boolean {
  const leadsTo = (path: string | undefined): string | undefined => path && follow(resolve(own, path.trim()), [])?.real;
  if (own === common) return leadsTo(/^\s*worktree\s*=(.+)/m.exec(readSmallFile(join(own, "config")))?.[1]) === top;
  return (
    dirname(own) === join(common, "worktrees") && leadsTo(readSmallFile(join(own, "gitdir"))) === join(top, ".git")
  );
}
