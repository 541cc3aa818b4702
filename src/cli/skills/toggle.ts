import type { Command } from "commander";
import { foldName } from "../../skills/library.ts";
import { editConfig } from "../../store/config-file.ts";
import { print } from "../io.ts";
import { skillNamed, withSkills } from "./open.ts";

export const enable = (command: Command): Promise<void> => toggle(command, "enabled");
export const disable = (command: Command): Promise<void> => toggle(command, "disabled");

function toggle(command: Command, state: "enabled" | "disabled"): Promise<void> {
  return withSkills(command, (skills, { config }) => {
    const before = config.agents.defaults.disabledSkills;
    const has = (names: string[], name: string): boolean => names.map(foldName).includes(foldName(name));
    // A name can be taken off the list after its skill has gone.
    const names = command.args.map((name) =>
      has(before, name) && !skills.find(name) ? name : skillNamed(skills, name).name,
    );
    const after =
      state === "enabled"
        ? before.filter((name) => !has(names, name))
        : [...before, ...new Set(names.filter((name) => !has(before, name)))];
    if (after.length !== before.length) editConfig(config.paths, { "agents.defaults.disabledSkills": after });
    for (const name of names) print(`${name} is ${has(before, name) === has(after, name) ? "already " : ""}${state}.`);
  });
}
