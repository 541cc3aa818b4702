import { createHash } from "node:crypto";
import { existsSync, readdirSync, statSync } from "node:fs";
import { zipSync } from "fflate";
import { expect, onTestFinished, test, vi } from "vitest";
import { applyInstall, planInstall, type InstallRequest } from "../../../src/manage/skills/install/install.ts";
import { describeSource, parseSource } from "../../../src/manage/skills/install/source.ts";
import { applyUpdate, planUpdate } from "../../../src/manage/skills/install/update.ts";
import { searchRegistries } from "../../../src/manage/skills/registries/search.ts";
import { scratchAssistant } from "../../assistant/scratch.ts";
import { closing } from "../../e2e/world.ts";
import { redirectGitHub, repository } from "../../fakes/github.ts";
import { startRegistries, type ClawHubSkill } from "../../fakes/registries.ts";
import { sendJson, serve } from "../../fakes/server.ts";

/** A publisher's site is always on port 443, so its requests are led to a loopback server. */
const site = vi.hoisted(() => ({ url: "" }));
vi.mock("../../../src/lib/http/request.ts", async (original) => {
  const real = await original<typeof import("../../../src/lib/http/request.ts")>();
  const sendRequest: typeof real.sendRequest = (url, details) =>
    real.sendRequest(String(url).replace("https://docs.site.test", site.url), details);
  return { sendRequest };
});

const SKILLS = ".nanobot/workspace/skills";
const markdown = (body: string, name = "Tide Times") => `---\nname: ${name}\ndescription: Tide times\n---\n${body}\n`;
const release = (version: string) => ({ version, files: { "SKILL.md": markdown(`Release ${version}`) } });
const tides = (more: Partial<ClawHubSkill> = {}): ClawHubSkill => ({
  owner: "ada",
  slug: "tides",
  versions: [release("1.0.0")],
  ...more,
});

async function world() {
  const registries = closing(await startRegistries());
  const { home, assistant } = await scratchAssistant({ skills: { registries: registries.config } });
  redirectGitHub(home);
  onTestFinished(() => expect([...registries.clawhub.rejections, ...registries.skillsSh.rejections]).toEqual([]));
  async function install(source: string, more: Partial<InstallRequest> = {}) {
    const plan = await planInstall(assistant, { source, ...more });
    await applyInstall(assistant, plan);
    return plan;
  }
  async function update(allowSuspicious = false) {
    const plan = await planUpdate(assistant, { names: [], allowSuspicious });
    await applyUpdate(assistant, plan);
    return plan;
  }
  const text = (name = "tides") => home.read(`${SKILLS}/${name}/SKILL.md`);
  return { ...registries, home, config: assistant.config, install, update, text };
}

test("a registry's skill is understood as people paste it", () => {
  const forms = {
    "clawhub:tides": ["clawhub:tides", " ClawHub: Tides ", "clawhub:tides@latest"],
    "clawhub:ada/tides": [
      "clawhub:@Ada/tides",
      "@ada/tides",
      "https://clawhub.ai/ada/skills/tides?tab=files",
      "clawhub.ai/ada/tides/",
    ],
    "clawhub:ada/tides#1.2.0": ["clawhub:ada/tides@1.2.0", "clawhub:ada/tides#v1.2.0"],
    "skills-sh:o/r/tides": [
      "skills-sh:o/r/tides",
      "skills.sh:o/r@tides",
      "o/r@tides",
      "https://www.skills.sh/o/r/tides",
    ],
    "skills-sh:docs.site.test/tides": ["https://skills.sh/site/docs.site.test/tides"],
  };
  for (const [meant, typed] of Object.entries(forms)) {
    expect(typed.map((each) => describeSource(parseSource(each)))).toEqual(typed.map(() => meant));
  }
  for (const typed of ["clawhub:", "clawhub:../x", "clawhub:a?b=c", "skills-sh:o/r", "skills-sh:o/r/../x"]) {
    expect(() => parseSource(typed), `for ${typed}`).toThrow("Write a skill on");
  }
});

test("a search takes from both registries in turn, once each, without flagged skills or control characters", async () => {
  const { published, listed, config, skillsSh } = await world();
  published.push(
    tides({ summary: "High\nand low\u001b[2J" }),
    tides({ slug: "tides-pro", flag: "suspicious" }),
    tides({ slug: "tides-free", flag: "malicious" }),
    tides({ slug: "tides; rm" }),
  );
  listed.push({ source: "o/r", name: "tides", summary: "Mirrored" }, { source: "docs.site.test", name: "tides" });
  const { skills, warnings } = await searchRegistries(config, "tides a&limit=1");
  expect(skills.map(({ source, description }) => [source, description])).toEqual([
    ["clawhub:ada/tides", "High and low[2J"],
    ["skills-sh:o/r/tides", "Mirrored"],
    ["skills-sh:docs.site.test/tides", ""],
  ]);
  expect([warnings, skillsSh.requests]).toEqual([[], ["/api/search?q=tides+a%26limit%3D1&limit=10"]]);
  expect((await searchRegistries(config, "tides", { limit: 1 })).skills).toHaveLength(1);
});

test("a search waits out a short rate limit, goes on without a registry that fails, and skips one that is off", async () => {
  const { published, config, clawhub, skillsSh } = await world();
  published.push(tides());
  clawhub.faults.push({ status: 429, text: "Rate limit exceeded", headers: { "retry-after": "0" } });
  skillsSh.faults.push({ status: 200, text: "<html>" });
  expect(await searchRegistries(config, "tides")).toMatchObject({
    skills: [{ name: "tides" }],
    warnings: ["Cannot search skills.sh: the server's answer is not in the expected form."],
  });

  config.skills.registries.skillsSh.enabled = false;
  clawhub.faults.push({ status: 429, text: "Rate limit exceeded", headers: { "retry-after": "34" } });
  await expect(searchRegistries(config, "tides")).rejects.toThrow("a wait of 34 s");
  expect(skillsSh.requests).toHaveLength(1);
});

test("a skill from ClawHub is installed under its slug, and updated from the same publisher", async () => {
  const { published, home, install, update, text } = await world();
  const files = { "SKILL.md": markdown("One"), "scripts/go": "#!/bin/sh\n", "notes.md": "a" };
  const skill = tides({ versions: [{ version: "1.0.0", files }] });
  published.push(skill);
  expect(await install("clawhub:tides")).toMatchObject({
    from: "clawhub:ada/tides",
    skills: [{ name: "tides", version: "1.0.0" }],
  });
  expect(readdirSync(home.path(SKILLS, "tides")).toSorted()).toEqual(["SKILL.md", "notes.md", "scripts"]);
  expect(statSync(home.path(SKILLS, "tides/scripts/go")).mode & 0o100).toBe(0o100);
  expect((await update()).skills).toMatchObject([{ status: "up to date" }]);

  published.push(tides({ owner: "eve", versions: [release("9.0.0")] }));
  await expect(install("clawhub:tides")).rejects.toThrow("Name one: clawhub:ada/tides, clawhub:eve/tides.");
  home.write(`${SKILLS}/tides/notes.md`, "mine");
  skill.versions?.push({ version: "1.1.0", files: { ...files, "SKILL.md": markdown("Two") } });
  expect((await update()).skills).toMatchObject([{ version: "1.1.0", changes: ["SKILL.md"], keeps: ["notes.md"] }]);
  expect(text()).toContain("Two");

  Object.assign(skill, { owner: "bob", formerly: ["ada/tides"], versions: [release("2.0.0")] });
  expect((await update()).failures[0].message).toContain("passed from ada to another publisher");
  expect(text()).toContain("Two");
});

test("malware is never downloaded, and a suspicious skill only when asked for as such", async () => {
  const { published, clawhub, home, install, text } = await world();
  const versions = [
    { ...release("0.8.0"), scan: "malicious" as const },
    { ...release("0.9.0"), scan: "suspicious" as const },
    release("1.0.0"),
  ];
  published.push(
    tides({ slug: "bad", flag: "malicious" }),
    tides({ slug: "odd", flag: "suspicious" }),
    tides({ versions }),
  );
  for (const source of ["clawhub:bad", "clawhub:tides@0.8.0"]) {
    await expect(install(source, { force: true, allowSuspicious: true })).rejects.toThrow("as malware");
  }
  expect(clawhub.requests.join()).not.toContain("download");
  for (const source of ["clawhub:odd", "clawhub:tides@0.9.0"]) {
    await expect(install(source, { force: true })).rejects.toThrow(/suspicious.*--allow-suspicious/);
  }
  expect(existsSync(home.path(SKILLS, "odd"))).toBe(false);
  const { skills } = await install("clawhub:odd", { allowSuspicious: true });
  expect(skills[0].listing?.suspicion).toContain("dynamic code execution");
  expect(text("odd")).toContain("1.0.0");
});

test("an update reports a flag that came later, and takes no flagged release", async () => {
  const { published, install, update, text } = await world();
  const skill = tides();
  published.push(skill);
  await install("clawhub:tides");
  skill.flag = "suspicious";
  expect((await update()).skills).toMatchObject([
    { status: "up to date", suspicion: expect.stringContaining("suspicious") },
  ]);
  skill.versions?.push(release("1.1.0"));
  expect((await update()).failures[0].message).toContain("--allow-suspicious");
  skill.flag = "malicious";
  expect((await update(true)).failures[0].message).toMatch(/as malware.*skills remove tides/);
  expect(text()).toContain("1.0.0");
  skill.flag = "suspicious";
  await update(true);
  expect(text()).toContain("1.1.0");
});

test("a named version stays, and ClawHub's refusals are passed on", async () => {
  const { published, config, install, update, text } = await world();
  const versions = [{ ...release("0.9.0"), withdrawn: true as const }, release("1.0.0"), release("2.0.0")];
  published.push(tides({ versions }), tides({ slug: "fresh", flag: "pending" }));
  await install("clawhub:tides@1.0.0");
  await update();
  expect(text()).toContain("1.0.0");
  await expect(install("clawhub:tides@0.9.0")).rejects.toThrow("410: Version not available");
  await expect(install("clawhub:fresh")).rejects.toThrow("pending a ClawScan security review");
  await expect(install("clawhub:gone")).rejects.toThrow("ClawHub has no skill clawhub:gone");
  config.skills.registries.clawhub.enabled = false;
  await expect(install("clawhub:tides")).rejects.toThrow("skills.registries.clawhub.enabled");
});

test("where ClawHub points to GitHub, the commit that it scanned is installed, and not the newest", async () => {
  const { published, home, install, update, text } = await world();
  const { commit } = repository(home, "ada/skills");
  const github = {
    repo: "ada/skills",
    path: "sea/ts",
    commit: commit({ "sea/ts/SKILL.md": markdown("Scanned"), "other/SKILL.md": markdown("") }),
  };
  const newest = commit({ "sea/ts/SKILL.md": markdown("Newest") });
  published.push(tides({ versions: undefined, github }));
  await install("clawhub:tides");
  await update();
  expect(text()).toContain("Scanned");
  github.commit = newest;
  await update();
  expect(text()).toContain("Newest");
});

test("a skill on skills.sh is found in its repository by its name, and its audits are obeyed", async () => {
  const { listed, skillsSh, home, install, update, text } = await world();
  const { commit } = repository(home, "o/r");
  commit({ "skills/ts/SKILL.md": markdown("One"), "skills/other/SKILL.md": markdown("", "other") });
  const audits = { socket: "safe", snyk: "medium" };
  listed.push({ source: "o/r", name: "tide-times", audits });
  expect((await install("o/r@tide-times")).skills).toMatchObject([
    { name: "tide-times", listing: { audit: "socket: safe, snyk: medium" } },
  ]);
  await expect(install("o/r@absent")).rejects.toThrow("o/r has no skill absent");

  commit({ "skills/ts/SKILL.md": markdown("Two") });
  audits.snyk = "critical";
  expect((await update(true)).failures[0].message).toContain("a critical risk");
  for (const spelling of ["o/r@Tide_Times", "o/r.git@tide-times", "O/R@tide-times"]) {
    await expect(install(spelling, { force: true })).rejects.toThrow("a critical risk");
  }
  commit({ "skills/moon/SKILL.md": markdown("", "Moon Phases") });
  listed.push({ source: "o/r", name: "moon-phases", audits });
  await expect(install("o/r@moon")).rejects.toThrow("a critical risk");
  audits.snyk = "high";
  expect((await update()).failures[0].message).toContain("a high risk");
  expect(text("tide-times")).toContain("One");
  audits.snyk = "low";
  await update();
  expect(text("tide-times")).toContain("Two");

  skillsSh.faults.push({ status: 503, text: "Down" });
  expect((await install("o/r@other")).skills[0].listing?.audit).toMatch(/^not known.*503/);
});

test("a skill on a publisher's site must match its digest, and lie at a public address", async () => {
  const { install, text } = await world();
  const bodies: Record<string, Uint8Array> = {
    one: Buffer.from(markdown("Single")),
    two: zipSync({ "SKILL.md": Buffer.from(markdown("Packed")) }),
  };
  const digest = (name: string) => `sha256:${createHash("sha256").update(bodies[name]).digest("hex")}`;
  const server = closing(
    await serve(async ({ url }, response) => {
      if (url.pathname !== "/.well-known/agent-skills/index.json") {
        return void response.end(bodies[url.pathname.split("/").at(-1) ?? ""]);
      }
      const skills = [
        { name: "single", type: "skill-md", url: "one", digest: digest("one") },
        { name: "packed", type: "archive", url: "/files/two", digest: digest("two") },
        { name: "altered", type: "skill-md", url: "one", digest: digest("two") },
        { name: "inside", type: "skill-md", url: `${site.url}/one`, digest: digest("one") },
      ];
      sendJson(response, 200, { skills });
    }),
  );
  site.url = server.url;
  for (const name of ["single", "packed"]) await install(`skills-sh:docs.site.test/${name}`);
  expect(text("single") + text("packed")).toMatch(/Single.*Packed/s);
  await expect(install("skills-sh:docs.site.test/altered")).rejects.toThrow("does not match the digest");
  await expect(install("skills-sh:docs.site.test/inside")).rejects.toThrow("not a public address");
  await expect(install("skills-sh:docs.site.test/absent")).rejects.toThrow("has no skill absent");
});
