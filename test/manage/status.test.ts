import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { UsageError } from "../../src/lib/errors.ts";
import { nextStep, setUpModel } from "../../src/manage/onboard.ts";
import { installService, planService } from "../../src/manage/service/service.ts";
import { getChannelStatus, getStatus } from "../../src/manage/status/status.ts";
import { scratchHome } from "../assistant/scratch.ts";

function configOf(settings: object, env = {}) {
  scratchHome({ tools: { exec: { enable: false } }, ...settings });
  return loadConfig({}, env);
}

test("each part has the level of its worst problem, and looking creates no database", async () => {
  const config = configOf({ colour: "blue", channels: { discord: { enabled: true } } });
  const levels = async (get: typeof getStatus) =>
    Object.fromEntries((await get(config, { live: false })).map(({ name, status }) => [name, status]));
  expect(await levels(getStatus)).toMatchObject({ config: "warning", model: "error", workspace: "ok", database: "ok" });
  expect(await levels(getChannelStatus)).toMatchObject({ telegram: "ok", discord: "error" });
  expect(existsSync(config.paths.database)).toBe(false);
});

test("the next step of onboarding follows from what is set up", async () => {
  const env = { ANTHROPIC_API_KEY: "sk-4f9a8b7c" };
  expect(await nextStep(configOf({}))).toBe("setUpModel");
  expect(await nextStep(configOf({}, env))).toBe("startChat");
  expect(await nextStep(configOf({ channels: { telegram: { enabled: true } } }, env))).toBe("startGateway");
});

test("without a key, no model is saved and no service is installed", async () => {
  const config = configOf({});
  await expect(setUpModel(config, { provider: "openai" })).rejects.toThrow("providers.openai.apiKey");
  const plan = planService(config, ["nanobot", "gateway"], "linux");
  expect(() => installService(config, plan)).toThrow(UsageError);
  expect(existsSync(plan.file)).toBe(false);
});
