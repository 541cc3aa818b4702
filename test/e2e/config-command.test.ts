import { expect, test } from "vitest";
import { scratchHome } from "../assistant/scratch.ts";
import { telegramWorld } from "./world.ts";

test("a secret comes in on stdin, and is printed only on request", async () => {
  const home = scratchHome();
  const config = (...args: string[]) => home.run(["config", ...args]);
  const key = "providers.openai.apiKey";
  expect(await home.run(["config", "set", key], { input: "\ufeffsk-4f9a8b7c\r\n" })).toEqual({
    code: 0,
    stdout: `Set ${key}.\n`,
    stderr: "",
  });
  expect(await config("get", key)).toMatchObject({ stdout: "[secret]\n", stderr: expect.stringContaining("--show") });
  expect((await config("get", key, "--json", "--show-secrets")).stdout).toBe('"sk-4f9a8b7c"\n');
  expect((await config("unset", key)).stdout).toBe(`Removed ${key}.\n`);
  expect(await config("get", key)).toEqual({ code: 1, stdout: "", stderr: `${key} is not set.\n` });
  expect(await config("set", key)).toMatchObject({ code: 2, stderr: expect.stringContaining("Pipe it in") });
});

test("writers that run at the same time lose nothing", async () => {
  const home = scratchHome({});
  const names = ["A", "B", "C", "D", "E", "F"];
  for (const name of ["one", "two"]) home.skill(name, `---\nname: ${name}\ndescription: A skill\n---\nDo it.`);
  const results = await Promise.all([
    ...names.map((name) => home.run(["config", "set", `skills.entries.one.env.${name}`, name])),
    ...["one", "two"].map((name) => home.run(["skills", "disable", name])),
  ]);
  expect(results.map(({ stderr }) => stderr).join("")).toBe("");
  const { skills, agents } = JSON.parse(home.read(".nanobot/config.json"));
  expect(Object.keys(skills.entries.one.env).toSorted()).toEqual(names);
  expect(agents.defaults.disabledSkills.toSorted()).toEqual(["one", "two"]);
});

test("a running gateway uses a new setting from the next message", async () => {
  const { home, model, chat, gateway } = await telegramWorld();
  model.reply("Hello");
  await gateway();
  const set = await home.run(["config", "set", "agents.defaults.model", "anthropic/claude-haiku-4-5"]);
  expect(set).toMatchObject({ code: 0, stderr: "" });
  chat.send("Hi");
  await chat.sees("Hello");
  expect(model.requests[0].model).toBe("claude-haiku-4-5");
});
