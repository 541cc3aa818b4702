import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../../src/config/config.ts";
import { importFromPython } from "../../../src/manage/import/import.ts";
import { findConversation } from "../../../src/store/conversations.ts";
import { openDatabase } from "../../../src/store/database.ts";
import { listJobs } from "../../../src/store/jobs.ts";
import { scratchHome } from "../../assistant/scratch.ts";
import { assistant, job, jobs, session, user } from "./python-home.ts";

test("conversations and jobs of Slack, Feishu and email come over, each to its own audience", async () => {
  const home = scratchHome({
    channels: { feishu: { allowFrom: ["ou_me"] }, email: { allowFrom: ["me@example.org"] } },
  });
  const keys = [
    "slack:D0ME",
    "slack:C0OPS:1700000000.000100",
    "feishu:ou_me",
    "feishu:oc_1:om_2",
    "email:me@example.org",
  ];
  for (const key of keys) session(home, key, [user("Hi"), assistant("Hello")]);
  const hourly = { kind: "every", everyMs: 3_600_000 };
  jobs(
    home,
    ...["feishu:ou_me", "email:me@example.org", "slack:D0ME"].map((key) =>
      job(key, hourly, { originChannel: key.split(":")[0], originChatId: key.split(":")[1] }),
    ),
  );
  const config = loadConfig({}, {});
  const { left } = await importFromPython(config, { progress() {}, signal: new AbortController().signal });

  const db = openDatabase(config.paths.database);
  onTestFinished(() => db.close());
  const ids = keys.map((key) => key.replace(/^(.*:.*):/, "$1:topic:"));
  expect([left, ...ids.map((id) => findConversation(db, id)?.audience)]).toEqual([
    [],
    "guest:unclaimed:slack:D0ME",
    "group:slack:C0OPS",
    "private",
    "group:feishu:oc_1",
    "guest:email:me@example.org",
  ]);
  expect(
    Object.fromEntries(listJobs(db).map(({ name, origin, paused }) => [name, [origin.byOwner, Boolean(paused)]])),
  ).toEqual({
    "feishu:ou_me": [true, false],
    "email:me@example.org": [false, false],
    "slack:D0ME": [false, true],
  });
});
