// Keeps a chat app's menu of commands in step with the skills.
import { type Channel, ChannelError, type MenuEntry } from "../domain/channel.ts";
import { COMMAND_MENU } from "../domain/chat-commands.ts";
import type { Skill, SkillSet } from "../domain/skill.ts";
import { describeError } from "../lib/errors.ts";
import type { Logger } from "../lib/log.ts";
import { isInvocable } from "../skills/invocation.ts";

/** More than a platform's menu takes, because some names will not fit its rules. */
const MAX_SKILLS = 200;

/** Returns a function to call with the current skills. It updates the channel's menu of commands if that has changed. */
export function menuKeeper({ name: channel, setMenu }: Channel, log: Logger): (skills: SkillSet) => void {
  if (!setMenu) return () => {};
  let seen: SkillSet | undefined;
  let shown = "";
  let sending = Promise.resolve();

  /** If the platform refuses the menu, it gets the built-in commands alone until the skills next change. */
  const send = async (entries: MenuEntry[]): Promise<void> => {
    try {
      await setMenu(entries);
    } catch (error) {
      if (!(error instanceof ChannelError && error.fault === "rejected")) throw error;
      const outlook = "Skills still work when their /name is typed, and /skill lists them.";
      log.warn({ channel }, `The command menu does not show the skills. ${error.message} ${outlook}`);
      await setMenu(COMMAND_MENU).catch((again: unknown) => {
        log.warn({ channel }, `The command menu was not updated. ${describeError(again)}`);
      });
    }
  };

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
        log.debug({ channel }, `The menu was not updated. ${describeError(error)}`);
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
