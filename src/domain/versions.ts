// What a stored version of a skill or a workspace file consists of.

/** `path` is relative, and empty for the subject itself. */
export type TreeEntry = { path: string } & (
  | { kind: "file"; mode: number; size: number; hash: string }
  | { kind: "folder"; mode: number }
  | { kind: "link"; target: string }
  | { kind: "unkept"; reason: string }
);

/** Each folder comes before what is in it. Empty when nothing is there. */
export type Tree = TreeEntry[];

export interface InstallSource {
  kind: "folder" | "archive" | "git";
  /** A real path, or a URL. */
  location: string;
  /** A branch, tag or commit. From a GitHub page's address it is followed by a folder, which the fetch splits off. */
  ref?: string;
}

export interface InstallRecord {
  source: InstallSource;
  /** The skill's folder in the source. */
  folder: string;
  commit?: string;
  installedAt: string;
  /** Each path with its hash, as the source had it. */
  hashes: [string, string][];
}
