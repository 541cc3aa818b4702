import { spawnSync } from "node:child_process";
// What happens to dist/ after the install: an upgrade under a running gateway, a damaged cache, a crash to report.
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchHome } from "../assistant/scratch.ts";
import { startAnthropic } from "../fakes/anthropic.ts";
import { createHome, repo } from "../fakes/home.ts";
import { call } from "../fakes/script.ts";
import { startTelegram } from "../fakes/telegram.ts";
import { closing } from "./world.ts";

/** A copy of the package, which the test may harm. Returns its dist/. */
function install() {
  const { path } = scratchHome();
  for (const name of ["node_modules", "builtin-skills", "workspace-template"]) {
    fs.symlinkSync(join(repo, name), path(name));
  }
  fs.cpSync(join(repo, "dist"), path("dist"), { recursive: true, filter: (file) => !file.includes(".cache") });
  return path("dist");
}

function homeFor(dist: string, options = {}) {
  const home = createHome({ bin: join(dist, "nanobot.js"), ...options });
  onTestFinished(() => home.remove());
  return home;
}

test("a gateway whose dist/ is gone still loads its libraries and reads documents", async () => {
  const [model, telegram, dist] = [closing(await startAnthropic()), closing(await startTelegram()), install()];
  const home = homeFor(dist, {
    env: model.env,
    config: { gateway: { port: 0 }, channels: { telegram: telegram.config } },
  });
  home.write(join(home.workspace, "lease.docx"), fs.readFileSync(join(repo, "test/tools/documents/files/lease.docx")));
  const gateway = home.start(["gateway"]);
  await telegram.connected();
  fs.rmSync(dist, { recursive: true });

  const reminder = { action: "add", kind: "reminder", message: "Tea", cron_expr: "0 9 * * *" };
  model.reply(call("cron", reminder), call("read_file", { path: "lease.docx" }), "Done.");
  telegram.direct().send("go");
  await telegram.direct().sees("Done.");
  expect(model.requests.flatMap(({ lastToolResults }) => lastToolResults)).toMatchObject([
    { isError: false, text: expect.stringContaining("09:00") },
    { isError: false, text: expect.stringMatching(/lease/i) },
  ]);
  expect((await gateway.kill()).code).toBe(0);
  expect(home.exists(".nanobot/config.state/program")).toBe(false);
});

test("a damaged cache of compiled code is dropped, and written again", async () => {
  const dist = install();
  const home = homeFor(dist);
  const whole = await home.run(["sessions", "list"]);
  const cache = join(
    dist,
    fs.readdirSync(dist).find((name) => name.endsWith(".cache"))!,
  );
  const damaged = fs.readFileSync(cache).fill(0, 8192, 40_000);
  fs.writeFileSync(cache, damaged);
  expect(await home.run(["sessions", "list"])).toEqual(whole);
  expect(fs.readFileSync(cache).equals(damaged)).toBe(false);
});

test("a crash names places in the source", async () => {
  const home = homeFor(join(repo, "dist"));
  // The error is made inside nanobot's own call of `write`, and thrown where nothing catches it.
  const crash = home.write(
    "crash.cjs",
    'process.stdout.write = () => { const error = new Error("Boom"); setImmediate(() => { throw error; }); };',
  );
  const { code, stderr } = await home.run(["pairing", "list"], { env: { NODE_OPTIONS: `--require ${crash}` } });
  const line = Number(/at src\/cli\/io\.ts:(\d+):/.exec(stderr)?.[1]);
  expect(code).toBe(1);
  expect(fs.readFileSync(join(repo, "src/cli/io.ts"), "utf8").split("\n")[line - 1]).toContain("process.stdout.write");
});

test("the audit fails for a bundled library, and not for a tool that only the tests use", () => {
  const home = scratchHome();
  function audit(name: string) {
    const advisory = { name, severity: "high", title: "A flaw", url: "" };
    const report = { vulnerabilities: { [name]: { nodes: [`node_modules/${name}`], via: [advisory] } } };
    home.write("bin/npm", `#!/bin/sh\necho '${JSON.stringify(report)}'\n`, 0o755);
    return spawnSync(process.execPath, ["scripts/audit.mjs"], { cwd: repo, env: { PATH: home.path("bin") } }).status;
  }
  expect(["commander", "@photostructure/sqlite", "vitest"].map(audit)).toEqual([1, 1, 0]);
});
