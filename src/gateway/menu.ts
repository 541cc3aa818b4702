import { type Channel, ChannelError, type MenuEntry } from "../domain/channel.ts";
import { COMMAND_MENU } from "../domain/chat-commands.ts";
import type { Skill, SkillSet } from "../domain/skill.ts";
import { describeError } from "../lib/errors.ts";
import type { Logger } from "../lib/log.ts";
import { isInvocable } from "../skills/invocation.ts";

/** More than either platform takes, since some names will not fit its rules. */
const MAX_SKILLS = 200;

/** Returns what keeps a channel's menu in step with the skills. It calls the platform only when the menu differs. */
export function menuKeeper(channel: Channel, log: Logger): (skills: SkillSet) => void {
  let seen: SkillSet | undefined;
  let shown = "";
  let sending = Promise.resolve();

  /** A refused menu would be refused again, so it waits for the skills to change. Until then the commands go alone. */
  async function send(entries: MenuEntry[]): Promise<void> {
    try {
      await channel.setMenu(entries);
    } catch (error) {
      if (!(error instanceof ChannelError && error.fault === "rejected")) throw error;
      const outlook = "Skills still work when their /name is typed, and /skill lists them.";
      log.warn({ channel: channel.name }, `The command menu does not show the skills. ${error.message} ${outlook}`);
      await channel.setMenu(COMMAND_MENU).catch((again: unknown) => {
        log.warn({ channel: channel.name }, `The command menu was not updated. ${describeError(again)}`);
      });
    }
  }

  return (skills) => {
    if (skills === seen) return;
    seen = skills;
    const entries: MenuEntry[] = [
      ...COMMAND_MENU,
      ...skills.all
        .filter(isPublic)
        .slice(0, MAX_SKILLS)
        .map(({ name, description }) => ({ name, description })),
    ];
    if (JSON.stringify(entries) === shown) return;
    shown = JSON.stringify(entries);
    sending = sending
      .then(() => send(entries))
      .catch((error: unknown) => {
        // The platform is out of reach, which its connection reports. The next look at the skills tries again.
        [seen, shown] = [undefined, ""];
        log.debug({ channel: channel.name }, `The menu was not updated. ${describeError(error)}`);
      });
  };
}

/** Anyone can open the menu, so it holds only what a guest would see. */
function isPublic(skill: Skill): boolean {
  return (
    isInvocable(skill) &&
    skill.status === "ready" &&
    !skill.always &&
    (skill.source === "workspace" || skill.source === "builtin")
  );
}
