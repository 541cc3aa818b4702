import { rmSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { ConflictError, OperationError } from "../../src/lib/errors.ts";
import { applyRestore } from "../../src/manage/backup/apply-restore.ts";
import { createBackup } from "../../src/manage/backup/create.ts";
import { planRestore } from "../../src/manage/backup/plan-restore.ts";
import { GATEWAY_LOCK, tryLock } from "../../src/store/lock.ts";
import { scratchHome } from "../assistant/scratch.ts";

const NOTE = ".nanobot/workspace/note.md";
const task = { onProgress() {}, signal: new AbortController().signal };

test("a restore's plan says what it will do, and nothing changes until it is applied", async () => {
  const home = scratchHome({ channels: { telegram: { allowFrom: ["1001", "1002"] } } });
  home.write(NOTE, "then");
  const { file } = await createBackup(loadConfig({}, {}), undefined, task);
  // The SQLite driver lets go of a closed database only at a garbage collection, so this one counts as in use.
  for (const suffix of ["", "-wal", "-shm"]) rmSync(home.path(`.nanobot/config.db${suffix}`), { force: true });
  home.write(NOTE, "now");
  home.configure({ channels: { telegram: { allowFrom: ["1001"] } } });

  const plan = await planRestore(file, {}, task);
  onTestFinished(plan.discard);
  expect(plan.staysRevoked).toEqual([{ name: "1002", admittedAs: "channels.telegram.allowFrom" }]);
  expect(home.read(NOTE)).toBe("now");

  const { keptIn } = applyRestore(plan);
  expect([home.read(NOTE), home.read(`${keptIn}/workspace/note.md`)]).toEqual(["then", "now"]);
});

test("a file that is no backup and a running gateway are different errors", async () => {
  const home = scratchHome({});
  const config = loadConfig({}, {});
  await expect(planRestore(home.write("notes.txt", "hello"), {}, task)).rejects.toThrow(OperationError);
  const { file } = await createBackup(config, undefined, task);
  onTestFinished(tryLock(config.paths.state, GATEWAY_LOCK)!);
  await expect(planRestore(file, {}, task)).rejects.toThrow(ConflictError);
});
