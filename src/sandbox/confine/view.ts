// The file system as a command sees it: the policy, the system and the toolchains as one list for any sandbox.
import { ancestors, entriesOf, findUnder, follow, inspect, isWithinAny, type Link } from "../disk.ts";
import { isSharedPart, OWN_CODE, permits, type Access, type Policy } from "../policy.ts";
import { protectedPaths } from "../protected.ts";
import { SYSTEM_PATHS, systemSecrets } from "./system.ts";
import { toolchains } from "./toolchains.ts";

/** The access to a path and everything under it, except where a deeper layer says otherwise. */
export interface Layer {
  path: string;
  access: Access | "none";
  /** The access that the path would have without this layer. It always differs from `access`. */
  over: Access | "none";
  kind: "folder" | "file" | "missing";
}

export interface FileSystemView {
  /** Parents come before their children. */
  layers: Layer[];
  /** Links in closed folders by which open paths are known, such as /bin. */
  links: Link[];
  /** Writable folders that must not be renamed, as a closed path within would move out from under its layer. */
  pinned: string[];
  /** Paths in writable layers that must not be changed or created. A mount cannot cover one that is missing. */
  readOnly: string[];
}

interface Machine {
  /** The user's own home folder. */
  home: string;
  path: string;
  /** Further folders that commands need, because their environment names them. */
  named?: string[];
  /** Where the owner's agent can write, whichever audience the view is for. */
  agentFolders: string[];
}

/** What a command needs of the machine, apart from the policy's folders. */
export interface MachineView {
  open: Set<string>;
  closed: Set<string>;
  links: Link[];
}

/** Looks through the system's folders and the PATH. The result holds for a whole turn. */
export function machineViewOf(policy: Policy, machine: Machine): MachineView {
  const { home, agentFolders } = machine;
  const system = SYSTEM_PATHS.flatMap((given) => follow(given, []) ?? []);
  const systemPaths = system.map(({ real }) => real);
  const tools = toolchains(machine, systemPaths, [...agentFolders, ...policy.writable, ...policy.hidden]);
  const open = new Set([...systemPaths, ...tools.open]);
  const secrets = [...systemSecrets(), ...tools.closed].flatMap((given) => follow(given, [])?.real ?? []);
  // Some services have their home under /opt or /usr.
  const closed = new Set([...secrets.filter((real) => !open.has(real)), home]);
  return { open, closed, links: [...system, tools].flatMap(({ links }) => links) };
}

export function fileSystemViewOf(policy: Policy, machine: MachineView): FileSystemView {
  const { open, closed } = machine;

  function accessTo(place: string): Layer["access"] {
    // The folder of a skill that is shared with guests stays closed. Only the parts in `skillParts` are opened.
    if (policy.shared.includes(place)) return "none";
    if (permits(policy, place, "write")) return "write";
    if (permits(policy, place, "read")) return "read";
    if (isWithinAny(place, policy.hidden) || isWithinAny(place, policy.shared)) return "none";
    const nearest = [place, ...ancestors(place)].find((folder) => closed.has(folder) || open.has(folder));
    return nearest && !closed.has(nearest) ? "read" : "none";
  }

  // The policy's paths were real when it was made. One that is now reached by a link has been tampered with.
  const isUntouched = (path: string): boolean => follow(path, [])?.real === path;
  const skillFolders = policy.shared.filter(isUntouched);
  const skillParts = skillFolders.flatMap((folder) =>
    entriesOf(folder).flatMap(([path, { name }]) => (isSharedPart(name) ? path : [])),
  );
  const granted = [...policy.writable, ...policy.readable, ...skillParts].filter(isUntouched);
  const dotfiles = skillParts
    .filter(isUntouched)
    .flatMap((part) => findUnder(part, (_path, name) => name.startsWith(".")));

  const ownCode = OWN_CODE.filter((folder) => isWithinAny(folder, policy.writable) && inspect(folder)?.isDirectory());

  const layers = new Map<string, Layer>();
  const around = (place: string): Layer["access"] =>
    ancestors(place)
      .map((folder) => layers.get(folder))
      .find(Boolean)?.access ?? "none";
  for (const place of [
    ...new Set([...open, ...closed, ...granted, ...skillFolders, ...dotfiles, ...ownCode, ...policy.hidden]),
  ].toSorted()) {
    const [access, over] = [accessTo(place), around(place)];
    if (access !== over) layers.set(place, { path: place, access, over, kind: kindOf(place) });
  }

  const links = new Map(machine.links.map((link) => [link.path, link]));
  const pinned = [...layers.values()]
    .filter(({ over }) => over === "write")
    .flatMap((layer) => ancestors(layer.path))
    .filter((folder) => !layers.has(folder) && around(folder) === "write");
  return {
    layers: [...layers.values()],
    links: [...links.values()].filter((link) => around(link.path) === "none"),
    pinned: [...new Set(pinned)],
    readOnly: [...protectedPaths(policy), ...OWN_CODE.filter((folder) => isWithinAny(folder, policy.writable))],
  };
}

function kindOf(path: string): Layer["kind"] {
  const stats = inspect(path);
  if (!stats) return "missing";
  return stats.isDirectory() ? "folder" : "file";
}
