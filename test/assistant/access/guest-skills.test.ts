import { expect, test } from "vitest";
import { call, together } from "../../fakes/anthropic.ts";
import { botWorld, originOf } from "../bot.ts";

const SHARED = ["SKILL.md", "scripts/a.sh", "references/a.md", "assets/a.txt", "templates/deep/a.txt"];
const PRIVATE = ["config.json", "data/a.txt", "scripts.json", "scripts/.env", "../off/SKILL.md", "../off/scripts/a.sh"];

test.each(["guest:telegram:2", "group:telegram:-3"] as const)(
  "%s reads only the shared parts of enabled skills, and is not told of the rest",
  async (audience) => {
    const { home, model, bot } = await botWorld({ config: { agents: { defaults: { disabledSkills: ["off"] } } } });
    const folder = `${home.workspace}/skills/mail`;
    for (const file of [...SHARED, ...PRIVATE]) home.write(`${folder}/${file}`, "---\ndescription: Mail.\n---\nText.");
    const reads = [...SHARED, ...PRIVATE].map((file) => call("read_file", { path: `${folder}/${file}` }));
    const listings = [
      call("list_dir", { path: folder, recursive: true }),
      call("skill", { action: "get", name: "mail" }),
    ];
    model.reply(together(...listings, ...reads), "Tried.");
    await bot.say("read it all", { origin: originOf("chat", audience) });

    const [listed, loaded, ...results] = model.requests[1].lastToolResults;
    expect([...SHARED, ...PRIVATE].filter((_file, index) => !results[index].isError)).toEqual(SHARED);
    for (const { text } of [listed, loaded]) {
      expect(text).toContain("scripts/a.sh");
      expect(text).not.toMatch(/config\.json|data\//);
    }
  },
);
