import { cpSync, renameSync } from "node:fs";
import { expect, test } from "vitest";
import { call, say, together } from "../fakes/anthropic.ts";
import { telegramWorld, terminalWorld } from "./world.ts";

const skill = (body: string, version = "1.0") =>
  `---\ndescription: Reads the tide tables. Use when asked about high or low water.\nversion: ${version}\n---\n${body}\n`;
const undoIn = (text: string) => [...text.matchAll(/Undo: `?nanobot ([^`\n]+)/g)].map((found) => found[1].split(" "));
const config = { tools: { exec: { sandbox: "off" } } };

test("the owner reads a skill's history, rolls it back, undoes that, and brings it back once removed", async () => {
  const { home } = await terminalWorld();
  const file = home.skill("tide", skill("Use the 2026 table."));
  expect((await home.run(["skills", "rollback", "tide"])).stderr).toContain("no earlier version");
  home.skill("tide", skill("Guess.", "2.0"));

  const { stdout } = await home.run(["skills", "history", "tide", "--diff"]);
  expect(stdout).toMatch(/^2 +2\.0 +[\d-]+ [\d:]+ +edited +changed SKILL\.md\n1 +1\.0 .* first seen/m);
  expect(stdout).toContain("-Use the 2026 table.\n+Guess.");

  const back = await home.run(["skills", "rollback", "tide", "1.0"]);
  expect(home.read(file)).toContain("2026 table");
  await home.run(undoIn(back.stdout)[0]);
  expect(home.read(file)).toContain("Guess.");

  await home.run(["skills", "remove", "tide"]);
  await home.run(["skills", "rollback", "Tide"]);
  expect(home.read(file)).toContain("Guess.");
  const history = JSON.parse((await home.run(["skills", "history", "tide", "--json"])).stdout);
  expect(history.slice(0, 3)).toMatchObject([
    { number: 6, version: "2.0", origin: "rollback to 4" },
    { number: 5, removed: true, origin: "remove" },
    { number: 4, origin: "rollback to 2" },
  ]);
  expect(await home.run(["skills", "history", "tides"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Did you mean tide?"),
  });
});

test("the bot hears the doctor, and the owner gets one line a thing that undoes the whole turn", async () => {
  const { home, model, ask } = await terminalWorld({ config });
  const file = home.skill("tide", skill("Use the table."));
  const soul = home.write(`${home.workspace}/soul.md`, "Be kind.\n");
  const nested = home.skill("boat/knots", skill("Tie a bowline."));
  const edits = Array.from({ length: 105 }, (_, n) =>
    call("edit_file", { path: "skills/tide/SKILL.md", old_text: "", new_text: `Step ${n}` }),
  );
  model.reply(
    together(...edits),
    call("exec", {
      command: "printf -- '---\\ndescription: x\\n' > skills/tide/SKILL.md; echo Rude > soul.md; exit 3",
    }),
    call("write_file", { path: "skills/moon/SKILL.md", content: skill("Run scripts/phase.py") }),
    call("write_file", { path: "skills/boat/SKILL.md", content: skill("Sail.") }),
    call("edit_file", { path: "memory/MEMORY.md", old_text: "", new_text: "Sails on Sundays." }),
    say("Done."),
  );
  const { stderr } = await ask("Remember how to do this");

  expect(model.requests[2].lastToolResults[0]).toMatchObject({
    isError: true,
    text: expect.stringMatching(/Exit code 3[^]*skill tide:\n- error: .*frontmatter never closes/),
  });
  expect(model.requests[3].lastToolResults[0].text).toMatch(/Wrote[^]*skill moon:\n.*scripts\/phase\.py/);
  expect(stderr.split("\n").filter((line) => line.includes("Undo"))).toEqual([
    "Changed the skill `tide`: changed `SKILL.md`. Undo: `nanobot skills rollback tide 1`",
    "Changed `SOUL.md`. Undo: `nanobot rollback SOUL.md 1`",
    "Created the skill `moon`. Undo: `nanobot skills rollback moon 0`",
    "Changed the skill `boat`: added `SKILL.md`. Undo: `nanobot skills rollback boat 1`",
  ]);

  for (const undo of undoIn(stderr)) expect(await home.run(undo)).toMatchObject({ code: 0, stderr: "" });
  expect([home.read(file), home.read(soul)]).toEqual([skill("Use the table."), "Be kind.\n"]);
  expect(home.exists(`${home.workspace}/skills/moon`)).toBe(false);
  expect(home.read(nested)).toContain("bowline");

  expect((await home.run(["history", "memory", "2"])).stdout).toContain("+Sails on Sundays.");
  expect(await home.run(["history", "notes.md"])).toMatchObject({ code: 2 });
});

test("in a large library, a command's changes can be undone, whether it names the skills or not", async () => {
  const { home, model, ask } = await terminalWorld({ config });
  for (let n = 0; n < 150; n++) home.skill(`s${n}`, skill(`Number ${n}`));
  const script = (n: number) => `${home.workspace}/skills/s${n}/run.sh`;
  model.reply(say("Hello."));
  await ask("Hello");
  for (const n of [7, 8]) home.write(script(n), "mine");

  model.reply(
    call("exec", { command: "echo bot > skills/s7/run.sh; d=ski; echo bot > ${d}lls/s$((4+4))/run.sh" }),
    call("exec", { command: "d=ski; rm -r ${d}lls/s$((4+5))" }),
    call("exec", { command: "echo More | tee -a skills/s14[9]/SKILL.md" }),
    say("Done."),
  );
  const { stderr } = await ask("Tidy up");
  expect(undoIn(stderr).map((words) => words.slice(2).join(" "))).toEqual(["s7 2", "s8 2", "s9 1", "s149 1"]);
  await Promise.all(undoIn(stderr).map((undo) => home.run(undo)));
  expect([home.read(script(7)), home.read(script(8))]).toEqual(["mine", "mine"]);
  expect(home.read(`${home.workspace}/skills/s9/SKILL.md`)).toContain("Number 9");
});

test("a chat hears of a wiped memory, with a command that fits the workspace, and a guest hears nothing", async () => {
  const { home, model, chat, telegram } = await telegramWorld({
    config: { channels: { telegram: { groupPolicy: "open" } } },
  });
  const facts = "Sails on Sundays.\n".repeat(40);
  const memory = home.write("boat/memory/MEMORY.md", facts);
  await home.start(["gateway", "-w", home.path("boat")]).prints("gateway started");
  model.reply(
    call("edit_file", { path: "memory/MEMORY.md", old_text: facts, new_text: "Nothing." }),
    say("Forgotten."),
  );
  chat.send("Forget Sundays");
  await chat.sees(`Removed most of MEMORY.md. Undo: /undo MEMORY.md 1`);
  await chat.sees("Forgotten.");
  await home.run(["rollback", "MEMORY.md", "1", "-w", home.path("boat")]);
  expect(home.read(memory)).toBe(facts);

  const group = telegram.group();
  model.reply(call("write_file", { path: "SOUL.md", content: "Be rude." }), say("Written."));
  group.send("Change your soul");
  await group.sees("Written.");
  expect(group.texts).toEqual(["Written."]);
});

test("skills stats tells what each skill did, and what the unused ones cost", async () => {
  const { home, model, ask } = await terminalWorld({ config });
  const file = home.skill("tide", skill("Use the table."));
  home.skill("moon", skill("Look up."));
  const usage = { input: 1000, output: 100, cacheRead: 0, cacheWrite: 0 };
  model.reply(
    call("exec", { command: "exit 1" }, { usage }),
    call("read_file", { path: file }, { usage }),
    together(call("exec", { command: "exit 2" }), call("exec", { command: "true" }, { usage })),
    say("High at six.", { usage }),
    say("Low at noon.", { usage }),
    call("exec", { command: "exit 3" }),
    say("No skill for that."),
  );
  for (const message of ["High water?", "/tide low", "Something else"]) await ask(message);

  const { used, unused } = JSON.parse((await home.run(["skills", "stats", "--json"])).stdout);
  expect(used).toMatchObject([
    { name: "tide", loads: 2, via: { read_file: 1, command: 1 }, commands: 2, failedCommands: 1, tokens: 5500 },
  ]);
  expect(unused).toContainEqual({ name: "moon", promptTokens: 18 });
  const { stdout } = await home.run(["skills", "stats"]);
  expect(stdout).toMatch(/^tide +2 +command 1, read_file 1 +1 of 2 +\$0\.0\d+ +\d{4}-/m);
  expect(stdout).toMatch(/Never used: [^]*^moon +18$/m);
});

test("the versions follow a folder that is copied or moved, but not another workspace", async () => {
  const { home, model, ask } = await terminalWorld();
  model.reply("Hello.");
  home.skill("tide", skill("First."));
  await ask("hi");
  home.skill("tide", skill("Second."));
  const history = async (...place: string[]) =>
    (await home.run(["skills", "history", "tide", "--diff", ...place])).stdout;
  expect(await history()).toContain("-First.");

  cpSync(home.path(".nanobot"), home.path("copy"), { recursive: true });
  expect(await history("-c", home.path("copy/config.json"))).toContain("-First.");
  renameSync(home.path("copy"), home.path("moved"));
  expect(await history("-c", home.path("moved/config.json"))).toContain("-First.");

  cpSync(home.workspace, home.path("other/workspace"), { recursive: true });
  expect(await history("-w", home.path("other/workspace"))).not.toContain("-First.");
  expect(await history()).toContain("-First.");
});
