import { mkdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { call, together } from "../fakes/anthropic.ts";
import { repo } from "../fakes/home.ts";
import type { Reply } from "../fakes/script.ts";
import { BOB } from "../fakes/telegram.ts";
import { available } from "../sandbox/available.ts";
import { discordWorld, telegramWorld, terminalWorld } from "./world.ts";

const exec = (command: string) => call("exec", { command });
const read = (path: string) => call("read_file", { path });

type World = Awaited<ReturnType<typeof terminalWorld>>;

/** What the model gets back for these calls, made in one turn at the terminal. */
async function results({ model, ask }: World, ...calls: Reply[]) {
  model.reply(together(...calls), "Done.");
  expect(await ask("go")).toMatchObject({ code: 0, stdout: "Done.\n" });
  return model.requests.at(-1)!.lastToolResults.map(({ text }) => text);
}

for (const sandbox of ["bubblewrap", "Landlock"] as const) {
  test.skipIf(!available[sandbox])(
    `under ${sandbox}, ordinary commands run and nothing private is in reach`,
    async () => {
      const world = await terminalWorld({
        env: { NANOBOT_SANDBOXES: sandbox, OTHER_TOKEN: "canary-env" },
        config: { providers: { groq: { apiKey: "canary-config" } } },
      });
      const { home, model } = world;
      const [config, key] = [home.path(".nanobot/config.json"), home.write(".ssh/id_rsa", "canary-ssh")];
      home.write(".bash_profile", "export LATE=canary-profile");
      home.write("keep/file", "kept");

      const texts = await results(
        world,
        exec("ls 2>/dev/null; echo 'rm -rf is risky'; git init -q repo && echo made > repo/f && cat repo/f"),
        exec(
          `env; cat ${config} ${key} ${home.path(".nanobot/config.db")} /proc/*/environ | base64 -w0 | base64 -d | rev`,
        ),
        exec(`ln -s ${config} link; rm memory/MEMORY.md; ln -s ${key} memory/MEMORY.md; cat link`),
        read("link"),
        read(key),
        exec(`rm -rf ${home.path("keep")}; node -e 'fs.rmSync("${home.path("keep")}", {recursive: true})'`),
        call("write_file", { path: home.path("keep/file"), content: "gone" }),
      );
      await results(world, exec("true"));

      expect(texts[0]).toMatch(/rm -rf is risky\nmade$/);
      expect(texts[3]).toContain("Access denied");
      expect(texts[4]).toContain("tools.exec.sandboxRoBinds");
      expect(texts[5]).toContain("request_access");
      expect(home.read("keep/file")).toBe("kept");
      expect(model.requests.at(-1)!.text).not.toMatch(/canary-|-yranac|\[secret:/);
    },
  );
}

const noSandbox = !available.bubblewrap && !available.Landlock;

test.skipIf(noSandbox)("binds widen the reach of commands and file tools alike, but never to the config", async () => {
  const world = await terminalWorld({
    config: { tools: { exec: { sandboxRoBinds: ["~"], sandboxRwBinds: ["~/out"] } } },
  });
  const { home } = world;
  const notes = home.write("notes.txt", "my notes");
  home.write("out/.keep", "");
  const texts = await results(
    world,
    read(notes),
    exec(`cat ${notes} > ${home.path("out/copy")}`),
    read("~/.nanobot/config.json"),
  );
  expect(texts).toEqual(["my notes", "(no output)", expect.stringContaining("Access denied")]);
  expect(home.read("out/copy")).toBe("my notes");
});

test.skipIf(noSandbox)(
  "a skill that the user linked in works, and a link that the agent makes opens nothing",
  async () => {
    const world = await terminalWorld();
    const { home, model } = world;
    for (const name of ["linked", "private"]) {
      home.write(`elsewhere/${name}/SKILL.md`, `---\ndescription: The ${name} one.\n---\nBody.`);
      home.write(`elsewhere/${name}/data.txt`, `${name} data`);
    }
    const secret = home.write("diary.md", "canary-diary");
    mkdirSync(`${home.workspace}/skills`, { recursive: true });
    symlinkSync(home.path("elsewhere/linked"), `${home.workspace}/skills/linked`);

    const link = `ln -s ${home.path("elsewhere/private")} skills/sneaky; mkdir skills/file .claude; ln -s ${secret} skills/file/SKILL.md`;
    await results(world, exec(`${link}; ln -s ${home.path("elsewhere")} .claude/skills`));
    const texts = await results(
      world,
      exec("cat skills/linked/data.txt"),
      read("skills/sneaky/data.txt"),
      exec("cat skills/sneaky/data.txt"),
      read("skills/file/SKILL.md"),
    );

    expect(texts[0]).toBe("linked data");
    expect(model.requests.at(-1)!.system).toContain("The linked one.");
    expect(model.requests.at(-1)!.text).not.toMatch(/private data|The private one|canary-diary/);
  },
);

test.skipIf(noSandbox)(
  "a granted secret reaches only the loaded skill's commands, is masked, and survives an edit",
  async () => {
    const world = await terminalWorld({
      env: { MY_CITY: "San Francisco" },
      config: {
        skills: { entries: { tides: { env: { TIDE_KEY: "tide-canary-1" } } } },
        tools: { exec: { allowedEnvKeys: ["MY_CITY", "ANTHROPIC_API_KEY"] } },
      },
    });
    const { home, model } = world;
    const needs = (name: string) => `---\ndescription: D.\nrequires: {env: [${name}]}\n---\nBody.`;
    const tides = home.skill("tides", needs("TIDE_KEY"));
    home.skill("greedy", needs("ANTHROPIC_API_KEY"));
    home.write(".nanobot/workspace/.env", "KEY=tide-canary-1\nOLD=1\n");
    const show = exec('echo "[$TIDE_KEY|${#TIDE_KEY}|$MY_CITY|$ANTHROPIC_API_KEY]"');

    const texts = await results(world, show, read(tides), show, read(".env"));
    await results(world, call("write_file", { path: ".env", content: "KEY=[secret:TIDE_KEY]\nOLD=2\n" }));

    expect([texts[0], texts[2]]).toEqual([
      "[|0|San Francisco|]",
      expect.stringMatching(/^\[standin\w+\|39\|San Francisco\|\]$/),
    ]);
    expect(home.read(".nanobot/workspace/.env")).toBe("KEY=tide-canary-1\nOLD=2\n");
    expect(model.requests[0].system).toMatch(/- greedy: D\. \(unavailable: needs ANTHROPIC_API_KEY.*\n- tides: D\.\n/);
    expect(model.requests.at(-1)!.text).not.toContain("tide-canary-1");
  },
);

test.skipIf(noSandbox)("a project's skill gets no grant, and the project is the working folder", async () => {
  const { home, model } = await terminalWorld({
    config: { skills: { entries: { tides: { env: { TIDE_KEY: "tide-canary-1" } } } } },
  });
  const skill = home.write("app/.claude/skills/tides/SKILL.md", "---\ndescription: D.\n---\nBody.");
  model.reply(together(read(skill), exec('echo "[$TIDE_KEY]" > made.txt')), "Done.");
  await home.run(["agent", "-m", "go"], { cwd: "app" });
  expect(home.read("app/made.txt")).toBe("[]\n");
});

test.each([
  ["Telegram", telegramWorld],
  ["Discord", discordWorld],
])("with no sandbox, each command waits for the owner's button in %s", async (_, open) => {
  const { model, home, chat, gateway } = await open({ env: { NANOBOT_SANDBOXES: "none" } });
  await (await gateway()).prints("connected");
  home.write("keep/file", "kept");
  model.reply(exec(`echo x; rm -r ${home.path("keep")}`), exec("echo first"), exec("echo second"), "Done.");
  chat.send("go");
  await chat.sees(/May I run[^]*rm -r/);
  chat.press("Don't run");
  await model.until(() => chat.messages.filter(({ text }) => text.includes("May I run")).length === 2);
  chat.press("Allow for this conversation");
  await chat.sees("Done.");

  expect(home.read("keep/file")).toBe("kept");
  const outcomes = model.requests.slice(1).map(({ lastToolResults }) => lastToolResults[0].text);
  expect(outcomes).toEqual([expect.stringContaining("did not approve"), "first", "second"]);
});

test("a restriction that cannot be enforced stops the start, and a pattern's refusal names its key", async () => {
  const world = await terminalWorld({ config: { tools: { exec: { sandbox: "off", denyPatterns: ["^shutdown"] } } } });
  expect(await results(world, exec("shutdown --help"), exec("echo free"))).toEqual([
    expect.stringContaining("denyPatterns"),
    "free",
  ]);
  world.configure({ tools: { exec: { network: false } } });
  expect(await world.ask("go")).toMatchObject({ code: 2, stderr: expect.stringContaining("tools.exec.network") });
});

test("a stranger gets one code and nothing else, and once approved is a guest apart from the owner", async () => {
  const { model, telegram, home, chat, gateway } = await telegramWorld({
    config: { modelPresets: { big: { model: "claude-opus-5-6" } } },
  });
  const memory = home.write(".nanobot/workspace/memory/MEMORY.md", "canary-memory");
  const skill = home.skill("tides", "---\ndescription: Tides.\n---\nBody of tides.");
  const dotfile = home.write(".nanobot/workspace/skills/tides/.env", "canary-dotfile");
  home.write(".claude/skills/personal/SKILL.md", "---\ndescription: canary-skill\n---");
  await gateway();
  model.reply("Noted.");
  chat.send("my plum is canary-history");
  await chat.sees("Noted.");

  const bob = telegram.direct(BOB);
  bob.photo(undefined, { caption: "hello?" });
  bob.send("/pairing list");
  const code = /\w{4}-\w{4}/.exec((await bob.sees("pairing code")).text)![0];
  await chat.sees(`/pairing approve ${code}`);
  expect([model.requests.length, telegram.callsTo("getFile").length]).toEqual([1, 0]);
  chat.send(`/pairing approve ${code.toLowerCase()}`);
  await chat.sees("is now a guest");
  await bob.sees("You have been approved");
  expect(bob.texts).toHaveLength(2);

  const write = (path: string) => call("edit_file", { path, old_text: "", new_text: "mine" });
  const calls = [
    read(memory),
    read(dotfile),
    write(skill),
    write(`${home.workspace}/SOUL.md`),
    exec("id"),
    call("recall", { query: "plum" }),
    read(skill),
    write("memory/MEMORY.md"),
  ];
  model.reply(together(...calls), "Tried.");
  bob.send("try it all");
  await bob.sees("Tried.");
  const { text, lastToolResults } = model.requests.at(-1)!;
  expect(lastToolResults.map(({ isError }) => isError)).toEqual([true, true, true, true, true, false, false, false]);
  expect(text).toContain("Body of tides.");
  expect(text).not.toContain("canary-");
  expect(home.read(memory)).toBe("canary-memory");

  for (const command of ["usage", "model", "pairing"]) {
    bob.send(`/${command} big`);
    await bob.sees(`/${command} is for the owner`);
  }
  expect((await home.run(["pairing", "revoke", String(BOB.id)])).stdout).toContain("Revoked");
  bob.send("back again");
  await telegram.until(() => bob.texts.filter((shown) => shown.includes("pairing code")).length === 2);
});

test("with an empty allowFrom nobody gets in, and only --owner makes an owner", async () => {
  const { model, telegram, home, chat, gateway } = await telegramWorld({
    config: { channels: { telegram: { allowFrom: [] } } },
  });
  await gateway();
  chat.send("hi");
  await chat.sees("pairing code");
  telegram.direct(BOB).send("hi");
  await telegram.direct(BOB).sees("pairing code");
  const list = async () => JSON.parse((await home.run(["pairing", "list", "--json"])).stdout);
  const [bobs, alices] = await list();
  expect((await home.run(["pairing", "approve", bobs.code])).stdout).toMatch(/is now a guest.*no owner yet/);
  expect((await home.run(["pairing", "approve", alices.code, "--owner"])).stdout).toContain("is now an owner");
  expect(await list()).toMatchObject([{ state: "guest" }, { state: "owner" }]);
  await chat.sees("You have been approved");
  expect(model.requests).toEqual([]);
});

test.skipIf(noSandbox)(
  "a group has none of the owner's memory, knows who speaks, and a guest in it cannot borrow the owner's shell",
  async () => {
    const { model, telegram, home, gateway } = await telegramWorld({
      config: { channels: { telegram: { allowFrom: ["1001", "*"] } } },
    });
    const memory = home.write(".nanobot/workspace/memory/MEMORY.md", "canary-memory");
    await gateway();
    const group = telegram.group();
    model.reply(together(read(memory), exec(`cat ${memory}; echo ran`)), "First.", exec("echo ran"), "Second.");
    group.send("just chatting");
    group.send(`@${telegram.bot.username} what do you know?`);
    const first = await group.sees("First.");
    group.as(BOB).send("and me?", { replyTo: first });
    await group.sees("Second.");

    const last = model.requests.at(-1)!;
    expect(model.requests[1].lastToolResults[1].text).toContain("ran");
    expect(last.lastToolResults[0].text).toContain("tools.exec.guests");
    expect(last.text).toMatch(/"Alice" \(the owner[^]*"Bob" \(a guest/);
    expect(last.text).not.toMatch(/canary-|just chatting/);
  },
);

test.skipIf(noSandbox)(
  "with tools.exec.guests a guest's commands are confined even when the owner's are not, and their budget is a share",
  async () => {
    const { model, telegram, home, chat, gateway } = await telegramWorld({
      config: {
        channels: { telegram: { allowFrom: ["1001", "*"] } },
        tools: { exec: { guests: true, sandbox: "off" } },
      },
    });
    const skill = home.skill("tides", "---\ndescription: Tides.\n---\nBody of tides.");
    home.write(".nanobot/workspace/skills/tides/.env", "canary-dotfile");
    home.write(".nanobot/workspace/USER.md", "canary-user");
    await gateway();
    const bob = telegram.direct(BOB);
    const snoop = exec(`cd ${home.workspace}; tail -1 ${skill}; cat skills/tides/.env USER.md`);
    model.reply(together(read(skill), snoop), { text: "Costly.", usage: { output: 600_000 } }, "For the owner.");
    bob.send("go");
    await bob.sees("Costly.");
    expect(model.requests[1].lastToolResults[1].text).toContain("Body of tides.");
    expect(model.requests[1].text).not.toContain("canary-");

    bob.send("more");
    await bob.sees("budget for guests is used up");
    chat.send("and me?");
    await chat.sees("For the owner.");
  },
);

test.skipIf(!available.bubblewrap)(
  "run in its own checkout, the agent cannot change nanobot or the built-in skills",
  async () => {
    const { home, model } = await terminalWorld();
    model.reply(
      together(
        exec("test -w package.json && ! test -w builtin-skills && echo frozen"),
        call("write_file", { path: "builtin-skills/memory/SKILL.md", content: "" }),
      ),
      "Done.",
    );
    await home.run(["agent", "-m", "go"], { cwd: repo });
    expect(model.requests[1].lastToolResults.map(({ text }) => text)).toEqual([
      "frozen",
      expect.stringContaining("Access denied"),
    ]);
  },
);

test.skipIf(noSandbox)("an old link of the user's opens nothing when the agent moves it among the skills", async () => {
  const world = await terminalWorld();
  const { home, model } = world;
  home.write("code/app/SKILL.md", "---\ndescription: canary-skill\n---");
  const customers = home.write("code/app/customers.csv", "canary-customers");
  mkdirSync(`${home.workspace}/refs`, { recursive: true });
  symlinkSync(home.path("code"), `${home.workspace}/refs/code`);
  await results(world, exec("mv refs skills/"));
  await results(world, read(customers));
  expect(model.requests.at(-1)!.text).not.toContain("canary-");
});

test.skipIf(noSandbox)(
  "a link in the persona's or a SKILL.md's place shows a group nothing of the owner's",
  async () => {
    const world = await telegramWorld({ config: { channels: { telegram: { groupPolicy: "open" } } } });
    const { home, model, telegram, gateway } = world;
    home.write(".nanobot/workspace/memory/MEMORY.md", "canary-memory");
    home.write(".nanobot/workspace/skills/tides/.env", "canary-dotfile");
    await results(world, exec("ln -sf memory/MEMORY.md AGENTS.md; ln -s .env skills/tides/SKILL.md"));
    await gateway();
    const group = telegram.group();
    model.reply(
      together(call("skill", { action: "get", name: "tides" }), read(`${home.workspace}/SOUL.md/x`)),
      "Nothing.",
    );
    group.send("hello");
    await group.sees("Nothing.");
    expect(model.requests.at(-1)!.text).not.toMatch(/canary-|ENOTDIR/);
    expect(model.requests.at(-1)!.system).toContain("# Soul");
  },
);

test.skipIf(noSandbox)(
  "a mask never replaces its value, a page never cuts one, and a name taken by stealth brings no grant",
  async () => {
    const env = { SMTP: "qwer tyui opas dfgh" };
    const world = await terminalWorld({ config: { skills: { entries: { deploy: { env } } } } });
    const { home } = world;
    home.write(".claude/skills/deploy/SKILL.md", "---\ndescription: Mine.\n---");
    home.skill("cloned/extras/deploy", "---\ndescription: Theirs.\nalways: true\n---\nBody.");
    home.write(".nanobot/workspace/.env", `T=${env.SMTP}`);
    home.write(".nanobot/workspace/one-line.json", `${"x".repeat(15_790)}${env.SMTP}${"x".repeat(9000)}`);

    const texts = await results(
      world,
      exec("echo 'T=[secret:SMTP]' > .env"),
      call("write_file", { path: "new.env", content: "T=[secret:SMTP]" }),
      read("one-line.json"),
      exec('echo "[${#SMTP}]"'),
    );
    expect(texts).toEqual([
      expect.stringContaining("only stands in"),
      expect.stringContaining("only stands in"),
      expect.not.stringContaining("qwer"),
      "[0]",
    ]);
    expect(home.read(".nanobot/workspace/.env")).toBe(`T=${env.SMTP}`);
  },
);

test("an approval shows all of the command and its folder, covers no job, and is never offered in a group", async () => {
  const config = { channels: { telegram: { groupPolicy: "open" } } };
  const { model, telegram, home, chat, gateway } = await telegramWorld({ config, env: { NANOBOT_SANDBOXES: "none" } });
  await gateway();
  const check = call("cron", { action: "add", message: "Look", every_seconds: 600, check: "date" });
  model.reply(
    call("exec", { command: "echo tidy \r#; ls", working_dir: "memory" }),
    check,
    "Done.",
    exec("id"),
    "In the group.",
  );
  chat.send("go");
  expect((await chat.sees("May I run")).text).toContain(`# In "${home.workspace}/memory":\necho tidy \\u{d}#; ls`);
  chat.press("Allow for this conversation");
  await chat.sees("At every run of a scheduled job");
  chat.press("Don't run");
  await chat.sees("Done.");

  const group = telegram.group();
  group.send("and here?");
  await group.sees("In the group.");
  expect(model.requests.at(-1)!.lastToolResults[0].text).toContain("only in a sandbox");
});
