import { expect, onTestFinished, test, vi } from "vitest";
import { callEvents } from "../../../src/assistant/turn/call-events.ts";
import { scratchAssistant } from "../scratch.ts";

const KEY = "Zq7-wX93kLm20-Pv58";

async function runningCall() {
  const { assistant } = await scratchAssistant({ skills: { entries: { tea: { env: { TEA_TOKEN: KEY } } } } });
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const events = [];
  const { show, forTools } = callEvents(assistant.secrets, (event) => "callId" in event && events.push(event));
  show({ type: "call", call: { type: "call", id: "c1", name: "exec", input: {} } });
  const end = () => show({ type: "message", message: { role: "user", content: [] } });
  return { events, end, ...forTools };
}

test("no piece of a secret is shown, wherever the output is cut", async () => {
  const { events, showOutput } = await runningCall();
  for (let round = 0; round < 400; round++) {
    for (const piece of [`${"-".repeat(round % 50)} ${KEY.slice(0, 9)}`, `${KEY.slice(9)}\n`]) {
      showOutput(piece);
      vi.runAllTimers();
    }
  }
  expect(events.at(-1).text).toContain("[secret:TEA_TOKEN]");
  expect(events.filter(({ text }) => /Zq7|Pv58/.test(text))).toEqual([]);
});

test("a flood becomes one short event, and nothing is shown after the call", async () => {
  const { events, showOutput, end } = await runningCall();
  for (let line = 0; line < 50_000; line++) showOutput(`line ${line}\n`);
  showOutput("10%\r\x1b[32m100%\x1b[0m\r\n");
  end();
  showOutput("late");
  vi.runAllTimers();
  expect(events).toEqual([{ type: "output", callId: "c1", text: expect.stringMatching(/line 49999\n100%\n$/) }]);
  expect(events[0].text.length).toBeLessThanOrEqual(8000);
});

test("a diff is masked, and a long one says how much is left out", async () => {
  const { events, showChange } = await runningCall();
  await showChange("/same", "a\n", "a\n");
  await showChange("/env", "", `TOKEN=${KEY}`);
  await showChange("/long", "", "x\n".repeat(5000));
  expect(events.map(({ lines, omitted }) => [lines[1], lines.length + omitted])).toEqual([
    ["+TOKEN=[secret:TEA_TOKEN]", 2],
    ["+x", 5001],
  ]);
});
