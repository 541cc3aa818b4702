// What a stored version of a skill or a workspace file consists of.

/**
 * One file, folder or link of a version. `path` is relative to the tracked file or folder, and empty for that itself.
 * `unkept` marks one whose content was not stored.
 */
export type TreeEntry = { path: string } & (
  | { kind: "file"; mode: number; size: number; hash: string }
  | { kind: "folder"; mode: number }
  | { kind: "link"; target: string }
  | { kind: "unkept"; reason: string }
);

/** The content of a version. Each folder comes before what is in it. Empty when the tracked path did not exist. */
export type Tree = TreeEntry[];

export interface InstallSource {
  kind: "folder" | "archive" | "git" | "clawhub" | "skills-sh";
  /** A real path, a URL, or a name in a registry such as `clawhub:ada/tides`. */
  location: string;
  /**
   * A branch, tag or commit, or a version on ClawHub. From a GitHub page's address it is followed by a folder, which
   * the fetch splits off.
   */
  ref?: string;
}

/** What was installed, so that an update can fetch it again and notice the user's own edits. */
export interface InstallRecord {
  source: InstallSource;
  /** The skill's folder in the source. */
  folder: string;
  commit?: string;
  installedAt: string;
  /** Each path with its hash, as the source had it. */
  hashes: [string, string][];
}
