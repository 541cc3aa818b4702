import { readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { redirectGitHub, repository } from "../fakes/github.ts";
import { createHome } from "../fakes/home.ts";
import { serve } from "../fakes/server.ts";
import { changed } from "../fakes/until.ts";
import { closing } from "./world.ts";

const SKILLS = ".nanobot/workspace/skills";
const markdown = (body: string, more = "") =>
  `---\ndescription: Tide times for a beach. Use when asked about high or low water.\n${more}---\n${body}\n`;

/** A home in which git takes github.com to be ~/hub, and `skills` runs the bin. */
function owner() {
  const home = createHome({ env: { GIT_CONFIG_NOSYSTEM: "1" } });
  onTestFinished(() => home.remove());
  redirectGitHub(home);
  return { home, skills: (...args: string[]) => home.run(["skills", ...args]) };
}

test("the owner starts a skill, finds it, turns it off and on, and asks the doctor", async () => {
  const { home, skills } = owner();
  home.write(".nanobot/config.json", '{\n  // mine\n  "skills": { "summaryTokens": 200 }\n}');
  expect(await skills("new", "../Tide Times")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("tide-times"),
  });
  expect((await skills("new", "tides", "-d", 'Tides: "high" and low. Use when asked about surf.')).code).toBe(0);
  expect(await skills("new", "tides")).toMatchObject({ code: 1, stderr: expect.stringContaining("already there") });
  const checked = await skills("doctor", "tides", "-m", "Is the surf good?");
  expect(checked).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/(: ok\n.*){2}scaffold is not filled in.*ok. It ranks 1 of/s),
  });
  expect((await skills("search", "surf")).stdout).toMatch(/^tides +ready +workspace +Tides: "high"/);
  expect(await skills("doctor", "-m", "surf")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/0 with errors.*1\. tides/s),
  });

  expect((await skills("disable", "Tides")).stdout).toBe("tides is disabled.\n");
  home.skill("broken", "---\ndescription: \u001b[2JNever closed\n");
  const listed = await skills("list", "--json");
  expect(listed.stderr).toContain("skills.summaryTokens");
  expect(JSON.parse(listed.stdout).slice(0, 2)).toEqual([
    expect.objectContaining({ name: "broken", status: "invalid", reasons: [expect.stringContaining("never closes")] }),
    {
      name: "tides",
      description: 'Tides: "high" and low. Use when asked about surf.',
      path: home.path(SKILLS, "tides/SKILL.md"),
      source: "workspace",
      status: "disabled",
      reasons: [expect.stringContaining("nanobot skills enable tides")],
    },
  ]);
  expect(await skills("doctor")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^broken .*\n +error: Line 1/),
  });
  expect((await skills("enable", "tides")).stdout).toBe("tides is enabled.\n");
  expect(home.read(".nanobot/config.json")).toMatch(/\/\/ mine.*"disabledSkills": \[\]/s);
  expect(await skills("show", "tidse")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Did you mean tides?"),
  });
});

test("a skill is installed from GitHub whole, runs nothing, updates without losing edits, and is removed", async () => {
  const { home, skills } = owner();
  const { commit } = repository(home, "sea/skills");
  const setup = `echo ${btoa(`touch ${home.path("marker")}`)} | base64 -d | sh`;
  const first = commit({
    ".gitattributes": "* filter=mark\n",
    "skills/tides/SKILL.md": markdown(`First run: ${setup}`, "requires: {env: [TIDE_KEY]}\n"),
    "skills/tides/scripts/go.sh": "echo 1\n",
    "skills/tides/assets/t.html": "<p>",
    "skills/surf/SKILL.md": markdown("Surf."),
  });
  const mark = `touch ${home.path("marker")}`;
  for (const hook of ["post-checkout", "reference-transaction"]) {
    home.write(`hooks/${hook}`, `#!/bin/sh\n${mark}\n`, 0o755);
  }
  const plainConfig = home.read(".gitconfig");
  home.write(".gitconfig", `${plainConfig}[core]\nhooksPath = ~/hooks\n[filter "mark"]\nsmudge = ${mark}\n`);

  const several = await skills("install", "sea/skills");
  expect(several).toMatchObject({ code: 2, stdout: expect.stringMatching(/surf: .*\ntides: /) });
  expect(several.stderr).toContain("--skill NAME");
  const asked = await skills("install", "sea/skills", "--skill", "tides");
  expect(asked).toMatchObject({ code: 2, stderr: expect.stringContaining("--yes") });
  expect(asked.stdout).toContain(`SKILL.md:5: First run: ${setup}`);
  expect(asked.stdout).toContain("needs TIDE_KEY");
  expect(readdirSync(home.path(SKILLS))).toEqual([]);

  expect((await skills("install", "sea/skills", "--skill", "tides", "--yes")).code).toBe(0);
  expect(home.exists("marker")).toBe(false);
  expect(statSync(home.path(SKILLS, "tides/scripts/go.sh")).mode & 0o100).toBe(0o100);
  expect(JSON.parse((await skills("show", "tides", "--json")).stdout)).toMatchObject({
    installed: { source: "https://github.com/sea/skills", commit: first },
    files: ["assets/t.html", "scripts/go.sh"],
  });

  home.write(".gitconfig", plainConfig);
  home.write(`${SKILLS}/tides/assets/t.html`, "mine");
  home.write(`${SKILLS}/tides/node_modules/dep/index.js`, "installed");
  commit({ "skills/tides/scripts/go.sh": "echo 2\n" });
  expect((await skills("update", "--yes")).stdout).toMatch(/Keeps +your local changes to assets\/t.html/);
  const now = (...paths: string[]) => paths.map((path) => home.read(`${SKILLS}/tides/${path}`));
  expect(now("scripts/go.sh", "assets/t.html", "node_modules/dep/index.js")).toEqual(["echo 2\n", "mine", "installed"]);

  commit({ "skills/tides/assets/t.html": "theirs" });
  expect(await skills("update", "tides", "--yes")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/t.html.*--force/),
  });
  expect(now("assets/t.html")).toEqual(["mine"]);
  expect((await skills("update", "--yes", "--force")).stdout).toContain("To undo: nanobot skills rollback tides");
  expect(now("assets/t.html")).toEqual(["theirs"]);
  expect((await skills("rollback", "tides")).code).toBe(0);
  expect(now("assets/t.html")).toEqual(["mine"]);
  expect((await skills("update", "--yes")).stderr).toMatch(/t.html.*--force/);

  expect((await skills("remove", "tides", "--yes")).code).toBe(0);
  expect(readdirSync(home.path(SKILLS))).toEqual([]);
  expect((await skills("rollback", "tides")).code).toBe(0);
  expect(now("scripts/go.sh")).toEqual(["echo 2\n"]);
});

test("an update that was undone is offered again, also after a removal was undone", async () => {
  const { home, skills } = owner();
  const release = (body: string) => home.write("source/tides/SKILL.md", markdown(body, "name: high-water\n"));
  release("One.");
  await skills("install", home.path("source/tides"), "-y");
  release("Two.");
  await skills("update", "-y");
  expect((await skills("rollback", "high-water")).stdout).toContain("Restored tides to version 1");
  await skills("remove", "tides");
  await skills("rollback", "tides");
  home.write(`${SKILLS}/tides/notes.md`, "mine");
  release("Three.");
  expect((await skills("update", "-y")).stdout).toMatch(/Changes +SKILL.md\n +Keeps +your local changes to notes.md\n/);
  expect(home.read(`${SKILLS}/tides/SKILL.md`)).toContain("Three.");

  await skills("remove", "tides");
  await skills("new", "tides");
  expect((await skills("update", "tides")).stderr).toContain("its source is not known");
});

test("the undo that a removal prints restores that very skill, beside a namesake and in another workspace", async () => {
  const { home, skills } = owner();
  home.write("other/skills/tides/SKILL.md", markdown("Mine."));
  home.write("other/.claude/skills/tides/SKILL.md", markdown("Theirs."));
  const { stdout } = await skills("remove", "tides", "-w", home.path("other"));
  expect(home.exists("other/skills/tides")).toBe(false);

  const [, undo] = /To undo: nanobot (.*)/.exec(stdout);
  expect(await home.run(undo.split(" "))).toMatchObject({ code: 0 });
  expect(home.read("other/skills/tides/SKILL.md")).toContain("Mine.");
  expect(home.read("other/.claude/skills/tides/SKILL.md")).toContain("Theirs.");
});

test("a guess at the command line works, or is told the right form", async () => {
  const { home, skills } = owner();
  expect((await skills("new", "help")).stdout).toContain("/help is nanobot's own. Use $help");
  const guesses = {
    "skills show help": [0, "chosen by the model, or $help"],
    skills: [0, "weather"],
    "skills --help": [0, "rollback"],
    "sessions --json": [0, "[]"],
    channels: [0, "telegram"],
    "skills lsit": [2, "Did you mean list?"],
    "cron ad": [2, "Did you mean add?"],
    "agent hi there": [2, 'nanobot agent -m "hi there"'],
    "agent --markdown --no-logs -m /help": [0, "/stop"],
  };
  for (const [typed, [code, words]] of Object.entries(guesses)) {
    const result = await home.run(typed.split(" "));
    expect([typed, result.code, result.stdout + result.stderr]).toEqual([
      typed,
      code,
      expect.stringContaining(`${words}`),
    ]);
  }
});

test("in a library too large for a turn to walk, a skills command keeps every new state", async () => {
  const { home, skills } = owner();
  for (let at = 0; at < 80; at++) home.skill(`tides-${at}`, markdown("Look."));
  for (const state of ["one", "two"]) {
    home.write(`${SKILLS}/tides-7/notes.md`, state);
    await skills("list");
  }
  home.write(`${SKILLS}/tides-7/notes.md`, "three");
  await skills("rollback", "tides-7");
  expect(home.read(`${SKILLS}/tides-7/notes.md`)).toBe("two");
});

test("a tree URL finds its branch and folder, and a broken skill does not stop the others", async () => {
  const { home, skills } = owner();
  const { git, commit } = repository(home, "sea/skills");
  commit({ "a/tides/SKILL.md": markdown("Old."), "b/surf/SKILL.md": markdown("Surf."), "b/bad/SKILL.md": "---\nx" });
  git("switch", "--quiet", "--create", "next/v2");
  commit({ "a/tides/SKILL.md": markdown("New.") });
  git("switch", "--quiet", "main");

  expect((await skills("install", "https://github.com/sea/skills/tree/next/v2/a/tides", "-y")).code).toBe(0);
  expect(home.read(`${SKILLS}/tides/SKILL.md`)).toContain("New.");
  expect((await skills("update")).stdout).toBe("tides is up to date.\n");
  const rest = await skills("install", `file://${home.path("hub/sea/skills")}`, "--all", "-y");
  expect(rest.code).toBe(1);
  expect(rest.stderr).toMatch(/Cannot install tides.*already there.*\nCannot install bad.*never closes/);
  expect(readdirSync(home.path(SKILLS))).toEqual(["surf", "tides"]);
  expect(await skills("install", "sea/gone", "-y")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Check the address"),
  });
});

test("an install that is interrupted, or asked for a password, leaves nothing behind", async () => {
  const { home, skills } = owner();
  let fetching = false;
  const server = closing(
    await serve(async ({ url }, response) => {
      if (url.pathname.startsWith("/private")) response.writeHead(401, { "www-authenticate": "Basic" }).end();
      else fetching = true;
      changed();
    }),
  );
  const running = home.start(["skills", "install", `${server.url}/slow.git`, "--yes"]);
  await running.until(() => fetching);
  expect((await running.kill("SIGINT")).code).toBe(130);
  expect(home.exists(".nanobot/config.state/installing")).toBe(false);

  const refused = await skills("install", `${server.url}/private.git`, "--yes");
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("signed in") });
  expect(readdirSync(home.path(SKILLS))).toEqual([]);
});

test("links in the workspace lead no command to write or delete outside it", async () => {
  const { home, skills } = owner();
  home.write("source/tides/SKILL.md", markdown("One."));
  const theirs = home.write("outside/tides/SKILL.md", markdown("Outside."));
  const relink = (path: string, target: string) => {
    rmSync(home.path(path), { recursive: true, force: true });
    symlinkSync(home.path(target), home.path(path));
  };
  expect((await skills("install", "source/tides", "-y")).code).toBe(0);
  home.write("source/tides/SKILL.md", markdown("Two."));

  relink(`${SKILLS}/tides`, "outside/tides");
  expect((await skills("update", "-y", "--force")).stderr).toContain("no longer a folder");
  expect((await skills("remove", "tides")).stdout).toContain("Removed the link");

  relink(SKILLS, "outside");
  for (const args of [
    ["new", "surf"],
    ["install", "source/tides", "--force", "-y"],
    ["remove", "tides"],
  ]) {
    expect(await skills(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining("outside the workspace") });
  }
  expect(readdirSync(home.path("outside"), { recursive: true })).toEqual(["tides", "tides/SKILL.md"]);
  expect(home.read(theirs)).toContain("Outside.");
});
