import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { loadConfig } from "../../../src/config/config.ts";

/** A config with these `tools`, in a folder that lasts for one test. */
export function configWith(tools: object, env: NodeJS.ProcessEnv = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "nanobot-tools-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  writeFileSync(join(folder, "config.json"), JSON.stringify({ tools }));
  return loadConfig({ config: join(folder, "config.json") }, { PATH: process.env.PATH, HOME: folder, ...env });
}
