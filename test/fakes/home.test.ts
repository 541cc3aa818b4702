import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createHome } from "./home.ts";

function homeRunning(source, options = {}) {
  const scripts = createHome();
  const home = createHome({ ...options, bin: scripts.write("bin.cjs", source) });
  onTestFinished(() => home.remove().then(() => scripts.remove()));
  return home;
}

test("the bin sees only the scratch home, its input and the variables given", async () => {
  const home = homeRunning(
    `const { readFileSync: read } = require("fs");
     console.log(JSON.stringify([process.env, read(0, "utf8"), JSON.parse(read(".nanobot/config.json"))]));
     process.exitCode = 2;`,
    { config: { tools: {} }, env: { A: "1" } },
  );
  const { code, stdout } = await home.run([], { input: "hi", env: { B: "2" } });
  const [env, ...rest] = JSON.parse(stdout);
  expect(env).toMatchObject({ HOME: home.dir, TZ: "UTC", A: "1", B: "2" });
  expect(env).not.toHaveProperty("VITEST");
  expect([code, ...rest]).toEqual([2, "hi", { tools: {} }]);
});

test("removing the home ends its processes, and waits on them fail with their stderr", async () => {
  const home = homeRunning(`console.error("ready"); setInterval(() => {}, 1000);`);
  const daemon = home.start([]);
  await daemon.prints("ready");
  await home.remove();
  expect(await daemon.exited).toEqual({ code: null, signal: "SIGTERM", stdout: "", stderr: "ready\n" });
  await expect(daemon.prints("never")).rejects.toThrow("ready");
  expect(existsSync(home.dir)).toBe(false);
});
