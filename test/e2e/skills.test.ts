import { expect, test } from "vitest";
import { call, prefixBreak, together } from "../fakes/anthropic.ts";
import { repo } from "../fakes/home.ts";
import { terminalWorld } from "./world.ts";

test("read_file and the skill tool are the same load, and built-in skills are read-only", async () => {
  const { model, home, ask } = await terminalWorld();
  const path = home.skill(
    "tides",
    `---\ndescription: High water.\ntags: [sea]\n---\n${"A long body. ".repeat(3000)}THE END`,
  );
  home.skill("mine", "---\ndescription: Only I start this.\ndisable-model-invocation: true\n---\nSecret ritual.");
  const builtin = `${repo}builtin-skills/memory/SKILL.md`;
  const skill = (input: object) => call("skill", input);
  model.reply(
    together(
      call("read_file", { path }),
      skill({ action: "get", name: "tides" }),
      skill({ action: "list", tag: "SEA" }),
      skill({ action: "search", query: "when is the water high" }),
      skill({ action: "get", name: "mine" }),
      call("read_file", { path: builtin }),
      call("edit_file", { path: builtin, old_text: "", new_text: "x" }),
    ),
    "Done.",
    "Done.",
  );
  await ask("go");
  await ask("/mine now");

  const [read, got, listed, found, refused, readable, written] = model.requests[1].lastToolResults;
  expect(read.text).toMatch(/A long body\. [^]*read_file \S+SKILL\.md with offset=\d+\.\]$/);
  expect(got.text).toBe(read.text);
  expect(listed.text).toBe("- tides: High water.");
  expect(found.text).toMatch(/^- tides: High water\./);
  expect([refused.isError, readable.isError, written.isError]).toEqual([true, false, true]);
  expect(model.requests[0].system).not.toContain("Only I start this");
  expect(model.requests[2].lastUserText).toMatch(/Secret ritual\.[^]*\/mine now/);
});

test("reading a SKILL.md from line 1 gives its whole source, and is a load too", async () => {
  const { model, home, ask } = await terminalWorld();
  const source = "---\ndescription: High water.\n---\nRun {baseDir}/go.sh";
  model.reply(call("read_file", { path: home.skill("tides", source), offset: 1, limit: 2 }), "Done.");
  expect(JSON.parse((await ask("go", "--json")).stdout).skills).toEqual(["tides"]);
  expect(model.requests[1].lastToolResults[0].text).toContain(`\n\n${source}`);
});

test("in a large library the router suggests the match, learns from use, and leaves the prompt alone", async () => {
  const { model, home, ask } = await terminalWorld({ config: { skills: { summaryTokens: 200 } } });
  for (let n = 0; n < 150; n++) home.skill(`filler-${n}`, `---\ndescription: Handles topic${n} paperwork.\n---\nBody.`);
  const kiln = home.skill("zz-kiln", "---\ndescription: Firing schedules for pottery. 陶瓷烧制\n---\nBody.");
  model.reply(call("read_file", { path: kiln }), "One.", "Two.", "Three.");

  const first = await ask("how should I fire pottery with a celadon glaze?");
  const second = await ask("more about celadon");
  await ask("怎么烧制陶瓷");

  expect(first.stderr).toContain("skills.summaryTokens");
  expect((await ask("/skill")).stdout).toContain(/of \d+ skills/.exec(first.stderr)![0]);
  expect(second.stderr).toBe("");
  expect(model.requests[0].system).not.toContain("zz-kiln");
  for (const index of [0, 2, 3]) {
    expect(model.requests[index].lastUserText).toContain(`Firing schedules for pottery. 陶瓷烧制 (${kiln})`);
  }
  expect(prefixBreak(model.requests[1], model.requests[3])).toBeUndefined();
});

test("with the state outside HOME, in a folder with a space, the advertised path opens and names the skill's folder", async () => {
  const { model, home, ask } = await terminalWorld();
  const config = home.write("my bots/one/config.json", "{}");
  const path = home.write(
    "my bots/one/workspace/skills/tides/SKILL.md",
    "---\ndescription: D.\n---\nRun scripts/go.sh",
  );
  model.reply(
    ({ system }) => call("read_file", { path: /^In (.*):\n- tides/m.exec(system)![1].replace("<name>", "tides") }),
    "Done.",
  );
  await ask("go", "-c", config);
  expect(model.requests[1].lastToolResults[0].text).toContain(`Folder: ${path.replace("/SKILL.md", "")}`);
  expect(home.exists(".nanobot/workspace")).toBe(false);
});

test("/skill lists each skill with its status and reason, with no model call", async () => {
  const { model, home, ask } = await terminalWorld();
  home.skill("needy", "---\ndescription: D.\nrequires: {bins: [no-such-bin]}\n---");
  home.skill("broken", "---\ndescription: D.");
  expect((await ask("/skill")).stdout).toMatch(
    /broken\W+\(invalid\).*never closes.*\n.*needy\W+\(unavailable\): needs no-such-bin/,
  );
  expect(model.requests).toEqual([]);
});
