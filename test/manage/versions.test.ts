// History and the plan and apply of a rollback, called directly.
import { expect, test } from "vitest";
import { ConflictError, NotFoundError } from "../../src/lib/errors.ts";
import { applyRollback, diffVersions, listVersions, planRollback } from "../../src/manage/versions.ts";
import { scratchAssistant } from "../assistant/scratch.ts";

const TIDES = { kind: "skill", name: "tides" } as const;
const SOUL = { kind: "file", name: "soul" } as const;
const markdown = (body: string) => `---\ndescription: Tide times.\n---\n${body}\n`;

/** The skill and SOUL.md have each said "One." and then "Two.". */
async function withTwoVersions() {
  const { home, assistant } = await scratchAssistant();
  const paths = { skill: `${home.workspace}/skills/tides/SKILL.md`, file: `${home.workspace}/SOUL.md` };
  for (const target of [TIDES, SOUL]) {
    for (const body of ["One.", "Two."]) {
      home.write(paths[target.kind], markdown(body));
      await listVersions(assistant, target);
    }
  }
  return { home, assistant, paths };
}

test.each([TIDES, SOUL])("a rollback of a $kind is planned without a change, and then applied", async (target) => {
  const { home, assistant, paths } = await withTwoVersions();
  expect(await diffVersions(assistant, target, { to: "2" })).toEqual({
    from: 1,
    to: 2,
    diff: expect.stringContaining("-One.\n+Two."),
  });
  const plan = JSON.parse(JSON.stringify(await planRollback(assistant, target)));
  expect(plan).toMatchObject({ from: 2, to: 1, removes: false, changes: expect.stringMatching(/^changed S\w+\.md$/) });
  expect(home.read(paths[target.kind])).toContain("Two.");

  expect(applyRollback(assistant, plan)).toEqual({ changed: true, warnings: [], undo: expect.stringMatching(/ 2$/) });
  expect(home.read(paths[target.kind])).toContain("One.");
  expect((await listVersions(assistant, target)).versions[0]).toMatchObject({ number: 3, origin: "rollback to 1" });
  expect(() => applyRollback(assistant, plan)).toThrow(ConflictError);
});

test.each([TIDES, SOUL])("an edit to a $kind since the plan stops the rollback", async (target) => {
  const { home, assistant, paths } = await withTwoVersions();
  const plan = await planRollback(assistant, target);
  home.write(paths[target.kind], markdown("Three."));
  expect(() => applyRollback(assistant, plan)).toThrow(ConflictError);
  expect(home.read(paths[target.kind])).toContain("Three.");
});

test("data that a skill writes after the plan neither stops the rollback nor is lost by it", async () => {
  const { home, assistant } = await withTwoVersions();
  const plan = await planRollback(assistant, TIDES);
  const log = home.write(`${home.workspace}/skills/tides/runs.log`, "ran");
  expect(applyRollback(assistant, plan).changed).toBe(true);
  expect(home.read(log)).toBe("ran");
});

test("a skill or a version that does not exist is not found", async () => {
  const { assistant } = await withTwoVersions();
  await expect(planRollback(assistant, TIDES, "9")).rejects.toThrow(NotFoundError);
  await expect(listVersions(assistant, { kind: "skill", name: "surf" })).rejects.toThrow(NotFoundError);
});
