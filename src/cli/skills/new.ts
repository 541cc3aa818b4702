import type { Command } from "commander";
import { workspaceSkillPath, replaceFolder } from "../../manage/skills/install/workspace.ts";
import { scaffold } from "../../manage/skills/scaffold.ts";
import { inspect } from "../../sandbox/disk.ts";
import { commandClash } from "../../skills/doctor.ts";
import { commandLine } from "../../versions/undo-command.ts";
import { print } from "../io.ts";
import { changeSkills } from "./change.ts";

export function create(command: Command): Promise<void> {
  const [name = ""] = command.args;
  const contents = scaffold(name, command.opts<{ description?: string }>().description);
  return changeSkills(command, async ({ config, before, scratch, undoably }) => {
    const place = workspaceSkillPath(config, name);
    if (inspect(place)) throw new Error(`${place} is already there. Edit it, or choose another name.`);
    await undoably("new", async () => replaceFolder(place, contents, scratch));
    print(`Created ${place}/SKILL.md, with tests in evals/.`);
    const hidden = before.find(name);
    if (hidden) print(`It takes the place of ${hidden.path}.`);
    const clash = commandClash(name);
    if (clash) print(`${clash.message} ${clash.fix}`);
    print(`Fill in each TODO, then check it: nanobot skills doctor ${name} -m "a question"`);
    print(`To undo: ${commandLine(config, ["skills", "remove", name])}`);
  });
}
