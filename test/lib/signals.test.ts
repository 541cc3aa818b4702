import { expect, onTestFinished, test, vi } from "vitest";
import { listenForStop } from "../../src/lib/signals.ts";

function listen(options?: Parameters<typeof listenForStop>[0]) {
  const exit = vi.spyOn(process, "exit").mockImplementation(() => undefined as never);
  const stop = listenForStop(options);
  onTestFinished(() => {
    stop.release();
    exit.mockRestore();
  });
  return { ...stop, exit };
}

test.for(["SIGINT", "SIGTERM", "SIGHUP"] as const)("%s aborts, and a second one ends the process", (name) => {
  const { signal, exit } = listen();
  process.emit(name);
  expect(signal.aborted).toBe(true);
  expect(exit).not.toHaveBeenCalled();
  process.emit(name);
  expect(exit).toHaveBeenCalledWith(130);
});

test("a repeated signal can be ignored, and release removes the handlers", () => {
  const before = process.listenerCount("SIGHUP");
  const { exit, release } = listen({ onRepeat: "ignore" });
  process.emit("SIGHUP");
  process.emit("SIGHUP");
  expect(exit).not.toHaveBeenCalled();
  release();
  expect(process.listenerCount("SIGHUP")).toBe(before);
});
