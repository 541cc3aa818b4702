import { dirname } from "node:path";
import type { Command } from "commander";
import { describeLosses, lossesAt } from "../../manage/skills/install/losses.ts";
import { inWorkspace, replaceFolder } from "../../manage/skills/install/workspace.ts";
import { inspect } from "../../sandbox/disk.ts";
import { isMisplaced } from "../../skills/doctor.ts";
import { foldName } from "../../skills/library.ts";
import { trackedSkillAt } from "../../versions/tracked-items.ts";
import { rollbackCommand } from "../../versions/undo-command.ts";
import { print } from "../io.ts";
import { changeSkills, type Editor } from "./change.ts";
import { skillNamed } from "./open.ts";

export function remove(command: Command): Promise<void> {
  return changeSkills(command, async (editor) => {
    const { config, db, scratch, undoably, confirm, forEach } = editor;
    const removals = [...new Set(command.args)].map((name) => locate(editor, name));
    const losses = removals.flatMap(({ name, place }) =>
      describeLosses(lossesAt(db, place)).map((loss) => `${name}: ${loss}`),
    );
    if (losses.length > 0) {
      print(["This cannot be undone in full.", ...losses].join("\n"));
      await confirm("Remove anyway?");
    }
    await undoably("remove", () =>
      forEach(removals, "remove", ({ name, place }) => {
        const what = inspect(place)?.isSymbolicLink() ? `the link ${place}, and not what it led to` : place;
        replaceFolder(place, undefined, scratch);
        print(`Removed ${what}.\nTo undo: ${rollbackCommand(config, db, { ...trackedSkillAt(place), name })}`);
      }),
    );
  });
}

function locate({ config, before }: Editor, typed: string): { name: string; place: string } {
  // The workspace's own skill is meant even when it is broken, and its name leads to a working one elsewhere.
  const own = before.all.find(({ name, source }) => source === "workspace" && foldName(name) === foldName(typed));
  const skill = own ?? skillNamed(before, typed);
  const { name, path, source } = skill;
  if (source !== "workspace") {
    throw new Error(
      `${name} is not in the workspace, but at ${path}. To turn it off, run: nanobot skills disable ${name}`,
    );
  }
  return { name, place: inWorkspace(config, isMisplaced(skill) ? path : dirname(path)) };
}
