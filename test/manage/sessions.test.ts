import { expect, test } from "vitest";
import { text } from "../../src/domain/messages.ts";
import { NotFoundError, UsageError } from "../../src/lib/errors.ts";
import { applyDeletion, planDeletion } from "../../src/manage/sessions/delete.ts";
import { exportConversation } from "../../src/manage/sessions/export.ts";
import { listConversations, traceConversation } from "../../src/manage/sessions/sessions.ts";
import { summarizeUsage } from "../../src/manage/usage.ts";
import { saveConversation } from "../../src/store/conversations.ts";
import { appendMessage } from "../../src/store/messages.ts";
import { recordRequest } from "../../src/store/requests.ts";
import { scratchAssistant } from "../assistant/scratch.ts";

/** Two turns in `cli:a` and one in its background lane, at a quarter of a dollar each. */
async function withHistory() {
  const { config, db } = (await scratchAssistant({})).assistant;
  for (const [conversation, words] of [
    ["cli:a", "one"],
    ["cli:a", "two"],
    ["cli:a#memory", "three"],
  ]) {
    saveConversation(db, { id: conversation, audience: "private", state: { opened: 0, start: 0 } });
    const message = { role: "user" as const, content: [text(words)] };
    const { turn } = appendMessage(db, { conversation, audience: "private", at: Date.now(), message });
    const usage = { input: 10, output: 1, cacheRead: 0, cacheWrite: 0 };
    recordRequest(db, {
      conversation: "cli:a",
      turn,
      byGuest: false,
      model: "m",
      usage,
      dollars: 0.25,
      estimated: false,
      ms: 1,
    });
  }
  return { config, db };
}

test("a conversation is listed, traced and exported with its background work", async () => {
  const { config, db } = await withHistory();
  expect(listConversations(db)).toMatchObject([
    { id: "cli:a", messages: 2, background: ["cli:a#memory"], dollars: 0.75 },
  ]);
  expect([...traceConversation(config, db, "cli:a", { latest: 1 }).turns]).toMatchObject([
    { steps: [{ kind: "user", text: "two" }], spend: [{ name: "m", dollars: 0.25 }] },
  ]);
  expect([...exportConversation(config, db, "cli:a", { format: "jsonl" })]).toHaveLength(2);
  expect([...exportConversation(config, db, "cli:a", { format: "jsonl", background: true })]).toHaveLength(3);
  expect(() => exportConversation(config, db, "cli:b", { format: "jsonl" })).toThrow(NotFoundError);
  expect(() => [...traceConversation(config, db, "cli:a", { turn: 99 }).turns]).toThrow(NotFoundError);
});

test("a deletion is planned without changing anything, and leaves the spend", async () => {
  const { config, db } = await withHistory();
  expect(() => planDeletion(db, ["cli:a#memory"])).toThrow(UsageError);
  expect(() => planDeletion(db, ["cli:a", "cli:b"])).toThrow(NotFoundError);
  const plan = planDeletion(db, ["cli:a", "cli:a"]);
  expect(listConversations(db)).toHaveLength(1);

  const events: unknown[] = [];
  await applyDeletion(config, db, plan, (event) => events.push(event));
  expect(events).toEqual([{ kind: "deleted", conversation: "cli:a", messages: 3, jobs: 0 }]);
  expect(listConversations(db)).toEqual([]);
  expect(summarizeUsage(config, db, 7)).toMatchObject({
    dailyBudgetUsd: 20,
    today: { requests: 3, dollars: 0.75 },
    by: { model: [{ name: "m", input: 30 }], conversation: [{ name: "(deleted)" }], job: [] },
  });
});
