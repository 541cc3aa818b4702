import { dirname } from "node:path";
import type { Command } from "commander";
import { inspect } from "../../sandbox/disk.ts";
import { isMisplaced } from "../../skills/doctor.ts";
import { confined, replaceFolder } from "../../skills/install/shelf.ts";
import { foldName } from "../../skills/library.ts";
import { print } from "../shared.ts";
import { changeSkills, unrecoverable, type Workshop } from "./change.ts";
import { skillNamed } from "./open.ts";

export function remove(command: Command): Promise<void> {
  return changeSkills(command, async (workshop) => {
    const { scratch, keeping, confirm, forEach } = workshop;
    const removals = [...new Set(command.args)].map((name) => locate(workshop, name));
    const losses = removals.flatMap(({ name, place }) => unrecoverable(place, name).map((loss) => `${name}: ${loss}`));
    if (losses.length > 0) {
      print(["This cannot be undone in full.", ...losses].join("\n"));
      await confirm("Remove anyway?");
    }
    await keeping("remove", () =>
      forEach(removals, "remove", ({ name, place }) => {
        const what = inspect(place)?.isSymbolicLink() ? `the link ${place}, and not what it led to` : place;
        replaceFolder(place, undefined, scratch);
        print(`Removed ${what}.\nTo undo: nanobot skills rollback ${name}`);
      }),
    );
  });
}

function locate({ config, before }: Workshop, typed: string): { name: string; place: string } {
  // A broken skill of the workspace's is the one that is meant, also when a sound one elsewhere stands in for it.
  const own = before.all.find(({ name, source }) => source === "workspace" && foldName(name) === foldName(typed));
  const skill = own ?? skillNamed(before, typed);
  const { name, path, source } = skill;
  if (source !== "workspace") {
    throw new Error(
      `${name} is not in the workspace, but at ${path}. To turn it off, run: nanobot skills disable ${name}`,
    );
  }
  return { name, place: confined(config, isMisplaced(skill) ? path : dirname(path)) };
}
