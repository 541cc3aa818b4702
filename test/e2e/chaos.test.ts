import { expect, test } from "vitest";
import { REPEAT_MARK } from "../../src/gateway/sender.ts";
import { PASSING_FAULTS } from "../bench/chaos-faults.ts";
import { audit, noFindings, noTolerated } from "../bench/chaos-script.ts";
import { chaos } from "../bench/chaos.ts";

test("after kill -9 at any moment, every message is answered and no command runs twice", async () => {
  const { struck, commands, findings } = await chaos(12, 1, { kinds: ["kill"], faultsPerHome: 4 });

  expect(findings).toEqual(noFindings());
  expect(struck).toEqual({ kill: 12 });
  expect(commands).toBeGreaterThan(0);
});

test("the gateway gets over every kind of passing fault without a restart, and loses nothing", async () => {
  const { struck, findings } = await chaos(PASSING_FAULTS.length, 1, { kinds: PASSING_FAULTS, faultsPerHome: 3 });

  expect(findings).toEqual(noFindings());
  expect(Object.keys(struck).toSorted()).toEqual(PASSING_FAULTS.toSorted());
});

test("the audit tells lost, doubled and misplaced replies from a marked repeat and from one that the owner got", () => {
  const line = (task: number) => `task-${task} line 1 of 1`;
  const chatWith = (...texts: string[]) => ({ messages: texts.map((text) => ({ text })), send() {} });
  const repeat = (task: number) => `${REPEAT_MARK}\n${line(task)}`;
  const group = chatWith(line(1), repeat(1), line(2), line(2), line(5), repeat(5), repeat(5), line(9));
  const owner = chatWith("I could not deliver a message to the group.", line(4));
  const tasks = [1, 2, 3, 4, 5].map((task) => ({ name: `task-${task}`, chat: group, lines: 1, streamMs: 0 }));
  const verdict = { findings: noFindings(), tolerated: noTolerated() };

  audit({ group, owner }, [owner], tasks, verdict);
  expect(verdict.tolerated).toEqual({ ...noTolerated(), repeats: 2, forwarded: 1 });
  expect(verdict.findings).toEqual({
    ...noFindings(),
    doubled: [expect.stringContaining("task-5"), expect.stringContaining("task-2")],
    lost: [expect.stringContaining("task-3")],
    misplaced: [expect.stringContaining("task-9")],
  });
});
