// Text from users, skills and errors is not read as Markdown on its way to a chat.
import { expect, test } from "vitest";
import { shownByDiscord } from "../fakes/discord-client.ts";
import { call, fail } from "../fakes/script.ts";
import { discordWorld, telegramWorld } from "./world.ts";

const WORDS = "*a* __b__ [c](https://a.test) \\*d\\* <e>";
const TYPED = `# Call ${WORDS}\n\n\n- 5 °C\n  1. \`x\`\n1. y\n> z`;

test.each([
  ["Telegram", telegramWorld, (text: string) => text],
  ["Discord", discordWorld, shownByDiscord],
])("on %s, a reminder, a skill's description and an error arrive as they were written", async (_, open, read) => {
  const { model, home, chat, gateway } = await open();
  home.skill("tide", `---\ndescription: Tides ${WORDS}\n---\nRun it.`);
  await gateway();
  const shown = async (part: string) => read((await chat.sees(part)).text);

  model.reply(call("cron", { action: "add", kind: "reminder", message: TYPED, at: "+1s" }), "Set.");
  chat.send("Remind me");
  expect(await shown("Call")).toBe(TYPED);

  chat.send("/skill tide");
  expect(await shown("Tides")).toBe(`• tide (ready): Tides ${WORDS}`);

  model.respond(() => fail(400, `Bad ${WORDS}`));
  chat.send("Hello");
  expect(await shown("Bad")).toContain(`Bad ${WORDS}`);
});
