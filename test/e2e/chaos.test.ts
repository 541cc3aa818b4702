import { expect, test } from "vitest";
import { audit, noFaults } from "../bench/chaos-script.ts";
import { chaos } from "../bench/chaos.ts";

test("after kill -9 at any moment, every message is answered once and no command runs twice", async () => {
  const { kills, commands, faults } = await chaos(12, 1);

  expect(faults).toEqual(noFaults());
  expect(kills).toBe(12);
  expect(commands).toBeGreaterThan(0);
});

test("the audit tells lost, doubled and misplaced replies from a repeat in Telegram's window", () => {
  const messages = [1, 1, 2, 2, 9].map((task) => ({ text: `task-${task} line 1 of 1` }));
  const chat = { messages, send() {} };
  const tasks = [1, 2, 3].map((task) => ({ name: `task-${task}`, chat, lines: 1, streamMs: 0 }));
  const faults = noFaults();

  expect(audit("chat", chat, tasks, new Set([messages[0]]), faults)).toBe(1);
  expect(faults).toEqual({
    ...noFaults(),
    doubled: [expect.stringContaining("task-2")],
    lost: [expect.stringContaining("task-3")],
    misplaced: [expect.stringContaining("task-9")],
  });
});
