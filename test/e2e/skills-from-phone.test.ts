import { expect, test } from "vitest";
import { startRegistries } from "../fakes/registries.ts";
import { call } from "../fakes/script.ts";
import { answerWith, CORRECTION, DRAFT, TIDES } from "../manage/skills/proposal-story.ts";
import { closing, telegramWorld } from "./world.ts";

test("on a phone, the owner installs a skill, corrects it, and accepts the change that is proposed", async () => {
  const registries = closing(await startRegistries());
  registries.published.push({
    owner: "ada",
    slug: "tides",
    versions: [{ version: "1.0.0", files: { "SKILL.md": TIDES } }],
  });
  const config = { skills: { registries: registries.config, proposals: { quietS: 0.2 } } };
  const { model, chat, home, gateway, ask, telegram } = await telegramWorld({ config });
  const text = () => home.read(`${home.workspace}/skills/tides/SKILL.md`);
  expect((await home.run(["skills", "search", "tides", "--online"])).stdout).toContain("clawhub:ada/tides (1.0.0");
  await (await gateway()).prints("connected");

  model.reply(call("skill", { action: "install", name: "clawhub:tides" }), "I could not.");
  await ask("Install tides", "--yes");
  expect(model.requests.at(-1)!.lastToolResults[0].text).toContain("the owner must agree");
  chat.send("/skill install clawhub:tides");
  await chat.sees(/Install tides\?.*clawhub:ada\/tides/s);
  chat.press("Install");
  await chat.sees("Installed tides");

  model.respond(answerWith(() => DRAFT));
  chat.send("When is high water?");
  await chat.sees("in feet");
  chat.send(CORRECTION);
  await chat.sees(/Proposal 1.*0 of 3 runs pass now, and 3 of 3.*\+Give the height in metres/s);
  expect(text()).toBe(TIDES);
  expect((await home.run(["skills", "proposals"])).stdout).toMatch(/in metres.*nanobot skills accept 1/s);
  chat.press("Accept");
  await chat.sees("Changed the skill tides");
  expect(text()).toContain("in metres");
  expect(await home.run(["skills", "reject", "1"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("it is accepted"),
  });
  expect([model.rejections, telegram.rejections]).toEqual([[], []]);
});
