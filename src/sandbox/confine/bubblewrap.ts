// Linux namespaces: the command gets a file system that holds only the view, and sees no other process.
import { readlinkSync, rmSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { isWithin } from "../../config/paths.ts";
import { ancestors, entriesOf, follow, inspect, isWithinAny } from "../disk.ts";
import joinNetwork from "../inside/join-network.pl";
import relay from "../inside/relay.pl";
import { RELAY_PORT } from "../network/relay.ts";
import { permits, type Policy } from "../policy.ts";
import type { Launcher, NetworkRoute } from "./confiner.ts";
import { findSupervisor } from "./supervisor.ts";
import { CALL_NUMBERS } from "./system-calls.ts";
import { perlCommand, systemProgram } from "./system.ts";
import type { Layer, FileSystemView } from "./view.ts";

interface Mount {
  path: string;
  /** The options that come before the path. */
  how: string[];
}

const EMPTY_FOLDER = ["--tmpfs"];
/** Where the proxy's socket is mounted. */
const PROXY_SOCKET = "/dev/nanobot-proxy";

/** With the supervisor, which keeps the view's read-only paths as they are. It needs Perl and Landlock. */
export function supervisedBubblewrap(agentFolders: string[]): Launcher | undefined {
  const program = systemProgram("bwrap", agentFolders);
  const supervise = findSupervisor(agentFolders);
  if (!program || !supervise) return undefined;
  return (view, policy, route) => {
    const { layers, readOnly } = view;
    const launcher = withRoute(program, options(view, policy, []), route, agentFolders);
    if (readOnly.length === 0) return launcher;
    const folders = layers.filter(({ access }) => access === "write").map(({ path }) => path);
    // The temp folder is also mounted at /tmp, so it must be guarded too when a read-only path lies under /tmp.
    const isUnderTmp = readOnly.some((path) => isWithin(path, "/tmp"));
    const writable = [...folders, "/tmp", "/dev", "/proc"];
    return [...launcher, ...supervise({ writable, closed: [], readOnly, alsoGuarded: isUnderTmp ? [policy.tmp] : [] })];
  };
}

/** With mounts alone, which can keep only those read-only paths that exist. */
export function plainBubblewrap(agentFolders: string[]): Launcher | undefined {
  const program = systemProgram("bwrap", agentFolders);
  return program
    ? (view, policy, route) =>
        withRoute(program, options(view, policy, readOnlyMounts(view, policy)), route, agentFolders)
    : undefined;
}

/** Puts bubblewrap's command line together, with what the route needs before it, in it and after it. */
function withRoute(program: string, mounts: string[], route: NetworkRoute, agentFolders: string[]): string[] {
  const perl = perlCommand(agentFolders);
  const call = (name: string): string => String(CALL_NUMBERS.get(name) ?? 0);
  // Our Perl programs collect orphans, and hide their arguments from `ps`, which bubblewrap's own first process does not.
  const isolated = [program, "--unshare-all", ...(perl && route.lasts ? ["--as-pid-1"] : []), ...mounts];
  const readOnlyDev = ["--remount-ro", "/dev", "--"];
  if (route.kind === "relay" && perl) {
    const relaying = [...perl, relay, "--", String(RELAY_PORT), PROXY_SOCKET, call("prctl")];
    return [...isolated, "--bind", route.socket, PROXY_SOCKET, ...readOnlyDev, ...relaying];
  }
  if (route.kind === "shared" && perl) {
    // On the way into that network we become its root, which the command is not to be.
    const user = ["--unshare-user", "--uid", String(process.getuid?.()), "--gid", String(process.getgid?.())];
    const joining = [...perl, joinNetwork, "--", call("setns"), String(route.withProcess)];
    return [...joining, ...isolated, "--share-net", ...(process.getuid?.() ? user : []), ...readOnlyDev];
  }
  return [...isolated, ...(route.kind === "open" ? ["--share-net"] : []), ...readOnlyDev];
}

function readOnlyMounts({ readOnly }: FileSystemView, policy: Policy): Mount[] {
  const existing = readOnly.filter((path) => follow(path, [])?.real === path);
  // Also mount the folders above each read-only path. A mount point cannot be renamed, so the path cannot be moved
  // away.
  const above = existing
    .flatMap(ancestors)
    .filter(
      (path) => permits(policy, path, "write") && !policy.writable.includes(path) && !isWithinAny(path, existing),
    );
  return [
    ...[...new Set(above)].map((path) => ({ path, how: ["--bind", path] })),
    ...existing.map((path) => ({ path, how: ["--ro-bind", path] })),
  ];
}

function options(view: FileSystemView, policy: Policy, more: Mount[]): string[] {
  const wanted = withoutOwnFiles(view, policy, [
    ...view.layers.flatMap(mountFor),
    ...view.pinned.map((path) => ({ path, how: ["--bind", path] })),
    ...view.links.map(({ path, target }) => ({ path, how: ["--symlink", target] })),
    ...more,
  ]);
  const mounts: Mount[] = [
    { path: "/proc", how: ["--proc"] },
    { path: "/dev", how: ["--dev"] },
    { path: "/dev/shm", how: ["--perms", "1777", "--tmpfs"] },
    ...withPrivateTmp(wanted, policy.tmp),
  ].toSorted((a, b) => a.path.length - b.path.length);
  // Folders that exist only to hold mount points are made read-only. A write there would succeed and then be lost.
  const scaffolding = mounts.filter(({ how }) => how === EMPTY_FOLDER).map(({ path }) => path);
  const root = mounts.some(({ path }) => path === "/") ? [] : ["/"];
  return [
    ["--cap-drop", "ALL", "--die-with-parent", "--new-session"],
    ...mounts.map(({ path, how }) => [...how, path]),
    ...[...scaffolding, ...root].map((path) => ["--remount-ro", path]),
  ].flat();
}

/**
 * Hides the config and the database where they lie in a folder that is open. A mount over such a file would be dropped
 * when nanobot replaces the file. So the folder is left empty instead, and its other entries are mounted one by one.
 */
function withoutOwnFiles({ layers }: FileSystemView, { hidden }: Policy, mounts: Mount[]): Mount[] {
  const files = layers.filter(
    ({ path, kind }) => hidden.includes(path) && (kind === "file" || (kind === "missing" && extname(path))),
  );
  const folders = new Map(files.map(({ path, over }) => [dirname(path), over === "write" ? "--bind" : "--ro-bind"]));
  const kept = mounts.filter(({ path }) => !folders.has(path) && !files.some((file) => file.path === path));
  const entries = [...folders].flatMap(([folder, bind]) =>
    entriesOf(folder)
      // The drafts and companions of those files begin with their names.
      .filter(([path]) => !files.some((file) => path.startsWith(file.path)) && !kept.some((each) => each.path === path))
      .map(([path, entry]) => ({
        path,
        how: entry.isSymbolicLink() ? ["--symlink", readlinkSync(path)] : [`${bind}-try`, path],
      })),
  );
  return [...kept, ...[...folders.keys()].map((path) => ({ path, how: EMPTY_FOLDER })), ...entries];
}

function mountFor({ path, access, over, kind }: Layer): Mount[] {
  if (access !== "none") return [{ path, how: [access === "write" ? "--bind" : "--ro-bind", path] }];
  if (kind === "file") return [{ path, how: ["--ro-bind", "/dev/null"] }];
  // Mounting over a missing path creates it as a folder. That is fine, unless the path is meant to be a file.
  return kind === "folder" || (over === "write" && !extname(path)) ? [{ path, how: EMPTY_FOLDER }] : [];
}

/**
 * Mounts the audience's own temp folder at /tmp. Paths that the view opens under the machine's /tmp are mounted on top.
 */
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
