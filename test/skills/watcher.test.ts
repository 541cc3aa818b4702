import fs from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import * as walker from "../../src/skills/discover.ts";
import { openSkillLibrary } from "../../src/skills/library.ts";
import { SkillWatcher } from "../../src/skills/watcher.ts";
import { scratchAssistant } from "../assistant/scratch.ts";

vi.mock("../../src/skills/discover.ts", { spy: true });

const skill = (description: string) => `---\ndescription: ${description}\n---\nBody.`;

async function largeLibrary() {
  const { home, assistant } = await scratchAssistant({ skills: { extraDirs: ["~/shelf/skills"] } });
  const at = (path: string) => home.path(`shelf/skills/${path}`);
  const write = (path: string, description: string) => home.write(`shelf/skills/${path}`, skill(description));
  for (let number = 0; number < 320; number++) write(`s${number}/SKILL.md`, "First.");
  write("repo/nested/deep/SKILL.md", "First.");
  const watcher = new SkillWatcher();
  onTestFinished(() => watcher.close());
  const library = openSkillLibrary(assistant.config, assistant.secrets, assistant.db, watcher);
  const description = async (name: string) => (await library("private")).find(name)?.description;
  async function isWalked() {
    vi.mocked(walker.discover).mockClear();
    await library("private");
    return vi.mocked(walker.discover).mock.calls.some(([root]) => root.source === "extra");
  }
  /** One walk sets the watches, and the next covers the moment before they were set. */
  async function settle() {
    await isWalked();
    await isWalked();
  }
  await settle();
  return { home, at, write, description, isWalked, settle };
}

test.runIf(process.platform === "linux")(
  "a large library is not walked while nothing changes, and every kind of edit counts at once",
  async () => {
    const { home, at, write, description, isWalked, settle } = await largeLibrary();
    const edits: [name: string, edit: () => unknown, expected: string | undefined][] = [
      ["s1", () => fs.writeFileSync(at("s1/SKILL.md"), skill("In place.")), "In place."],
      ["s2", () => fs.renameSync(home.write("draft", skill("Replaced.")), at("s2/SKILL.md")), "Replaced."],
      ["s2", () => fs.writeFileSync(at("s2/SKILL.md"), skill("And edited.")), "And edited."],
      ["s3", () => fs.rmSync(at("s3/SKILL.md")), ""],
      ["s3", () => write("s3/skill.md", "Back."), "Back."],
      ["moved", () => fs.renameSync(at("s4"), at("moved")), "First."],
      ["added", () => write("repo/nested/added/SKILL.md", "Deep."), "Deep."],
      ["s5", () => fs.linkSync(at("s5/SKILL.md"), home.path("twin")), "First."],
      ["s5", () => fs.writeFileSync(home.path("twin"), skill("By a hard link.")), "By a hard link."],
      [
        "deep",
        () => {
          fs.rmSync(at("repo"), { recursive: true });
          write("repo/nested/deep/SKILL.md", "Cloned again.");
        },
        "Cloned again.",
      ],
      ["later", () => write("repo/nested/later/SKILL.md", "In the clone."), "In the clone."],
      ["s6", () => fs.renameSync(home.path("shelf"), home.path("attic")), undefined],
    ];
    for (const [name, edit, expected] of edits) {
      expect(await isWalked()).toBe(false);
      edit();
      expect(await description(name)).toBe(expected);
      await settle();
    }
  },
);

test("a library with a link in it is walked every time, since the link's target can change anywhere", async () => {
  const { home, at, description, settle } = await largeLibrary();
  fs.symlinkSync(home.path("elsewhere"), at("linked"));
  await settle();
  home.write("elsewhere/SKILL.md", skill("Arrived."));
  expect(await description("linked")).toBe("Arrived.");
});
