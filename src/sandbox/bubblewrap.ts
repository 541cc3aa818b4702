// Linux namespaces: the command gets a file system that holds only the view, and sees no other process.
import { rmSync } from "node:fs";
import { extname, join } from "node:path";
import { inspect } from "./disk.ts";
import type { Policy } from "./policy.ts";
import type { Launcher } from "./sandbox.ts";
import { systemProgram } from "./system.ts";
import type { Layer, View } from "./view.ts";

interface Mount {
  path: string;
  /** The options that come before the path. */
  how: string[];
}

const EMPTY_FOLDER = ["--tmpfs"];

export function bubblewrap(agentFolders: string[]): Launcher | undefined {
  const program = systemProgram("bwrap", agentFolders);
  return program === undefined ? undefined : (view, policy) => [program, ...options(view, policy), "--"];
}

function options(view: View, policy: Policy): string[] {
  const wanted: Mount[] = [
    ...view.layers.flatMap(mountFor),
    ...view.pinned.map((path) => ({ path, how: ["--bind", path] })),
    ...view.links.map(({ path, target }) => ({ path, how: ["--symlink", target] })),
  ];
  const mounts: Mount[] = [
    { path: "/proc", how: ["--proc"] },
    { path: "/dev", how: ["--dev"] },
    { path: "/dev/shm", how: ["--perms", "1777", "--tmpfs"] },
    ...withPrivateTmp(wanted, policy.tmp),
  ].toSorted((a, b) => a.path.length - b.path.length);
  // Left writable, the folders that only hold mount points would take a write and lose it.
  const scaffolding = mounts.filter(({ how }) => how === EMPTY_FOLDER).map(({ path }) => path);
  const root = mounts.some(({ path }) => path === "/") ? [] : ["/"];
  return [
    ["--unshare-all", ...(policy.network ? ["--share-net"] : [])],
    ["--cap-drop", "ALL", "--die-with-parent", "--new-session"],
    ...mounts.map(({ path, how }) => [...how, path]),
    ...[...scaffolding, "/dev", ...root].map((path) => ["--remount-ro", path]),
  ].flat();
}

function mountFor({ path, access, over, kind }: Layer): Mount[] {
  if (access !== "none") return [{ path, how: [access === "write" ? "--bind" : "--ro-bind", path] }];
  if (kind === "file") return [{ path, how: ["--ro-bind", "/dev/null"] }];
  // Covering a missing path creates it: fine for a folder that the agent must not make, but not in a file's place.
  return kind === "folder" || (over === "write" && !extname(path)) ? [{ path, how: EMPTY_FOLDER }] : [];
}

/** Puts the audience's lasting folder at /tmp, beneath whatever the view has under the machine's /tmp. */
function withPrivateTmp(mounts: Mount[], tmp: string): Mount[] {
  if (mounts.some(({ path }) => path === "/tmp")) return mounts;
  const tops = new Set(mounts.flatMap(({ path }) => /^\/tmp\/[^/]+/.exec(path) ?? []));
  for (const top of tops) {
    // Its mount point lies in the agent's folder, where a link would send the mount elsewhere.
    const point = join(tmp, top.slice("/tmp".length));
    if (inspect(point)?.isSymbolicLink()) rmSync(point);
  }
  const bare = [...tops].filter((top) => !mounts.some(({ path }) => path === top));
  return [{ path: "/tmp", how: ["--bind", tmp] }, ...bare.map((path) => ({ path, how: EMPTY_FOLDER })), ...mounts];
}
