// The assistant's parts in this process, on a scratch home, for tests that need no bin.
import { onTestFinished, vi } from "vitest";
import { closeAssistant, openAssistant } from "../../src/assistant/app.ts";
import { loadConfig } from "../../src/config/config.ts";
import { createHome } from "../fakes/home.ts";

export function scratchHome(config?: object) {
  const home = createHome({ config });
  vi.stubEnv("HOME", home.dir);
  onTestFinished(() => home.remove());
  return home;
}

export async function scratchAssistant(config?: object, project?: string) {
  const home = scratchHome(config);
  if (project) home.write(`${project}/README.md`, "");
  const assistant = await openAssistant(loadConfig({ cwd: project && home.path(project) }, { PATH: process.env.PATH }));
  onTestFinished(() => closeAssistant(assistant));
  return { home, assistant };
}
