// Parses what the user types as the source of an install, and describes a source without its login.
import { existsSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expandPath, realPath } from "../../../config/paths.ts";
import type { InstallSource } from "../../../domain/versions.ts";
import { UsageError } from "../../../lib/errors.ts";
import { parseRegistrySource } from "../registries/names.ts";

const ARCHIVE = /\.(zip|skill|tar|tgz|tar\.gz)$/i;
const GITHUB =
  /^(?:(?:https?:\/\/)?(?:www\.)?github\.com\/)?(\w[\w-]*\/[\w.-]+)(?:\/(?:tree|blob)\/([^?#]+))?\/?(?:[?#].*)?$/i;
const GIT_URL = /^((https?|ssh|git):\/\/[\w[]|file:\/\/\/|\w[\w.-]*@\w[\w.-]*:(?!:))/i;
const FORMS =
  "Give a folder, an archive (.zip, .skill, .tar, .tgz), a git URL, owner/repo, a GitHub tree URL, clawhub:SLUG or skills-sh:OWNER/REPO/SKILL.";

/** An existing path on the disk takes priority over a GitHub repository of the same name. A path starts at `cwd`. */
export function parseSource(typed: string, cwd = "."): InstallSource {
  const text = typed.trim();
  if (text && existsSync(expandPath(text, cwd))) return onDisk(realPath(expandPath(text, cwd)));
  const listed = parseRegistrySource(text);
  if (listed) return listed;

  const [address = "", fragment] = text.split("#");
  const [, repository, page] = GITHUB.exec(text) ?? [];
  const isArchive = ARCHIVE.test(address.replace(/\?.*/, ""));
  if (isArchive && /^https?:\/\//i.test(text) && (page || !repository)) {
    return { kind: "archive", location: page ? `https://github.com/${repository}/raw/${page}` : address };
  }
  if (repository && (!isArchive || address.endsWith(".skill"))) {
    const ref = page ? decodeURIComponent(page).replace(/(\/skill\.md|\/+)$/i, "") : fragment?.replace(/^readme.*/, "");
    return { kind: "git", location: `https://github.com/${repository}`, ref };
  }
  if (GIT_URL.test(text)) return { kind: "git", location: address, ref: fragment };
  throw new UsageError(`There is nothing to install at "${withoutLogin(text)}". ${FORMS}`);
}

function onDisk(path: string): InstallSource {
  if (statSync(path).isDirectory()) {
    const isBare = ["HEAD", "objects", "refs"].every((name) => existsSync(join(path, name)));
    return { kind: isBare ? "git" : "folder", location: path };
  }
  if (ARCHIVE.test(path)) return { kind: "archive", location: path };
  if (basename(path).toLowerCase() === "skill.md") return { kind: "folder", location: dirname(path) };
  throw new UsageError(`${path} is a file, and not an archive. ${FORMS}`);
}

/** The name for a skill at the very top of the source, which has no folder to be named after. */
export function sourceName({ location }: InstallSource): string {
  return basename(location.replace(/\?.*/, ""))
    .replace(ARCHIVE, "")
    .replace(/\.git$/, "");
}

export function describeSource({ location, ref }: InstallSource, commit?: string): string {
  return `${withoutLogin(location)}${ref ? `#${ref}` : ""}${commit ? ` at ${commit.slice(0, 12)}` : ""}`;
}

/** Takes the user name and the token out of each URL. */
export function withoutLogin(text: string): string {
  return text.replace(/(https?:\/\/)[^/\s]*@/gi, "$1");
}
