import { expect, test } from "vitest";
import { ConflictError, NotFoundError, UsageError } from "../../src/lib/errors.ts";
import { addJob, deleteJob, listJobsWithRuns, pauseJob, planNewJob, resumeJob } from "../../src/manage/jobs.ts";
import { scratchAssistant } from "../assistant/scratch.ts";

const TEA = { kind: "reminder", message: "Tea", everySeconds: 3600 } as const;

test("a job is planned, added, paused, resumed and removed", async () => {
  const { config, db } = (await scratchAssistant({ channels: { telegram: { allowFrom: ["1001"] } } })).assistant;
  const plan = await planNewJob(config, db, { ...TEA, to: { channel: "telegram", id: "1001" } });
  expect([plan.needsApproval, listJobsWithRuns(db)]).toEqual([false, []]);

  expect(addJob(config, db, plan)).toMatchObject({
    destination: { conversation: "telegram:1001" },
    channelIsOff: true,
    gatewayIsRunning: false,
  });
  expect(listJobsWithRuns(db)).toMatchObject([{ job: { name: "Tea" }, nextRunAt: plan.job.dueAt, runs: [] }]);

  pauseJob(db, "tea");
  expect(listJobsWithRuns(db)[0].nextRunAt).toBeUndefined();
  await resumeJob(config, db, plan.job.id);
  expect(listJobsWithRuns(db)[0].nextRunAt).toBeGreaterThan(Date.now());
  expect([deleteJob(db, "Tea").id, listJobsWithRuns(db)]).toEqual([plan.job.id, []]);
});

test("a check with no sandbox needs the owner's approval", async () => {
  const { config, db } = (await scratchAssistant({ tools: { exec: { sandbox: "ask" } } })).assistant;
  const plan = await planNewJob(config, db, { ...TEA, check: "date" });
  expect(plan.needsApproval).toBe(true);
  expect(addJob(config, db, plan).job.check).toEqual({ command: "date", approved: true });
});

test("bad input, a missing job and an ambiguous name are different errors", async () => {
  const { config, db } = (await scratchAssistant({})).assistant;
  await expect(planNewJob(config, db, { message: "Tea", cron: "often" })).rejects.toThrow(UsageError);
  expect(() => pauseJob(db, "Tea")).toThrow(NotFoundError);
  addJob(config, db, await planNewJob(config, db, TEA));
  addJob(config, db, await planNewJob(config, db, TEA));
  expect(() => deleteJob(db, "Tea")).toThrow(ConflictError);
});
