// The sandbox for Linux without bubblewrap. Landlock needs no privileges, but has only rules that allow: the command
// sees the machine's file system, and is denied access to most of it.
import { isWithin } from "../../config/paths.ts";
import { entriesOf, follow, isProgram, isReadable } from "../disk.ts";
import type { Access } from "../policy.ts";
import type { Launcher } from "./confiner.ts";
import { restrictCalls } from "./seccomp.ts";
import { findSupervisor } from "./supervisor.ts";
import type { Layer } from "./view.ts";

const DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

export async function landlock(agentFolders: string[]): Promise<Launcher | undefined> {
  // The package is optional.
  const addon = await import("@deepseek-ai/node-addon-system/landlock-run").catch(() => undefined);
  const program = addon && follow(addon.launcherPath(), agentFolders)?.real;
  const restrict = restrictCalls(agentFolders);
  const supervise = findSupervisor(agentFolders);
  if (!program || !isProgram(program) || !restrict || !supervise) return undefined;
  return (view, _policy, route) => {
    const { layers } = view;
    const readOnly = ["/proc", ...grants(layers, "read")];
    const readWrite = [...DEVICES.filter(isReadable), ...grants(layers, "write")];
    const supervisor = supervise({
      writable: layers.filter(({ access }) => access === "write").map(({ path }) => path),
      closed: layers.filter(({ over }) => over === "write").map(({ path }) => path),
      readOnly: view.readOnly,
    });
    return [
      ...restrict(route.kind === "port" ? route : route.kind === "open" ? "open" : "none"),
      program,
      ...addon.grantArgs({ readOnly, readWrite }),
      "--",
      ...supervisor,
    ];
  };
}

/** A folder with a closed path inside is granted entry by entry, so it cannot itself be listed or added to. */
function grants(layers: Layer[], access: Access): string[] {
  const holes = layers
    .filter((layer) => layer.access === "none" && (layer.kind !== "missing" || layer.over === "write"))
    .map(({ path }) => path);
  function around(path: string): string[] {
    if (holes.includes(path)) return [];
    if (!holes.some((hole) => isWithin(hole, path))) return [path];
    // A grant on a link would open what it points to.
    return entriesOf(path).flatMap(([child, entry]) => (entry.isSymbolicLink() ? [] : around(child)));
  }
  return layers.filter((layer) => layer.access === access).flatMap(({ path }) => around(path));
}
