// Sizes and counts. Times belong to `npm run bench`.
import { readdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { writeSkills } from "../bench/corpus.ts";
import { ALL_TOOLS, firstRequest } from "../bench/one-shot.ts";
import { withRig } from "../bench/rig.ts";
import { soak, trend } from "../bench/soak.ts";

test('"hi" costs one request of at most 12 KB with every tool on, and at most 40 KB with a large library', () =>
  withRig({ tools: ALL_TOOLS }, async (rig) => {
    const plain = await firstRequest(rig, "hi");
    expect(plain.request.tools).toEqual(expect.arrayContaining(["exec", "cron", "spawn", "web_search", "mcp"]));
    expect(plain.request.bytes).toBeLessThanOrEqual(12_000);
    expect(plain.calls).toBe(1);

    // With this many, even the names alone are more than the summary has room for.
    writeSkills(rig.home, 1500);
    const large = await firstRequest(rig, "Check the weather report");
    expect(large.request.system).toContain("more skills are not listed");
    expect(large.request.bytes).toBeLessThanOrEqual(40_000);
    expect(large.calls).toBe(1);
  }));

test.for([
  { channel: "telegram", library: "GrammyError" },
  { channel: "discord", library: "DiscordAPIError" },
])("a gateway for $channel loads no other channel's library", ({ channel, library }) =>
  withRig({ channels: [channel] }, async ({ home, gateway, stop }) => {
    // V8's coverage report names every script that was loaded.
    home.env.NODE_V8_COVERAGE = home.path("coverage");
    await stop(await gateway());

    const code = readdirSync(home.path("coverage"))
      .flatMap((report) => JSON.parse(home.read(`coverage/${report}`)).result)
      .filter(({ url }) => url.startsWith(pathToFileURL(dirname(home.bin)).href))
      .map(({ url }) => readFileSync(new URL(url), "utf8"))
      .join();
    expect(["GrammyError", "DiscordAPIError"].filter((name) => code.includes(name))).toEqual([library]);
  }),
);

test.runIf(process.platform === "linux")("descriptors and children level off over hundreds of turns", async () => {
  const { samples, photos, problems } = await soak(200, 20);

  expect(problems).toEqual([]);
  expect(photos).toBeGreaterThan(0);
  for (const kind of ["files", "sockets", "children"])
    expect({ kind, ...trend(samples, kind) }).toMatchObject({ level: true });
});
