// Sizes and counts. Times belong to `npm run bench`.
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { writeSkills } from "../bench/corpus.ts";
import { ALL_TOOLS, firstRequest } from "../bench/one-shot.ts";
import { withRig } from "../bench/rig.ts";
import { soak, trend } from "../bench/soak.ts";

test('"hi" costs one request of at most 10 KB with every tool on, and at most 20 KB with a large library', () =>
  withRig({ tools: ALL_TOOLS }, async (rig) => {
    const plain = await firstRequest(rig, "hi");
    expect(plain.request.tools).toEqual(expect.arrayContaining(["exec", "cron", "spawn", "web_search", "mcp"]));
    expect(plain.request.bytes).toBeLessThanOrEqual(10_000);
    expect(plain.calls).toBe(1);

    // With this many, even the names alone are more than the summary has room for.
    writeSkills(rig.home, 1500);
    const large = await firstRequest(rig, "Check the weather report");
    expect(large.request.system).toContain("more skills are not listed");
    expect(large.request.bytes).toBeLessThanOrEqual(20_000);
    expect(large.calls).toBe(1);
  }));

test.for(["telegram", "discord", "email"])("a gateway for %s runs no other channel's library", (channel) =>
  withRig({ channels: [channel] }, async ({ home, gateway, stop }) => {
    // V8's coverage report names every script that was loaded, and counts the calls of its functions.
    home.env.NODE_V8_COVERAGE = home.path("coverage");
    await stop(await gateway());

    const scripts = readdirSync(home.path("coverage")).flatMap(
      (report) => JSON.parse(home.read(`coverage/${report}`)).result,
    );
    const called = scripts.flatMap(({ functions }) => functions).filter(({ ranges }) => ranges[0].count > 0);
    expect({
      telegram: called.some(({ functionName }) => functionName === "getUpdates"),
      discord: scripts.some(({ url }) => url.endsWith("lib/discord-js.js")),
      email: scripts.some(({ url }) => /lib\/(imapflow|nodemailer)/.test(url)),
      others: scripts.some(({ url }) => /lib\/(slack|lark)/.test(url)),
    }).toEqual({ telegram: false, discord: false, email: false, others: false, [channel]: true });
  }),
);

test.runIf(process.platform === "linux")("descriptors and children level off over hundreds of turns", async () => {
  const { samples, photos, problems } = await soak(200, 20);

  expect(problems).toEqual([]);
  expect(photos).toBeGreaterThan(0);
  for (const kind of ["files", "sockets", "children"]) {
    expect({ kind, ...trend(samples, kind) }).toMatchObject({ level: true });
  }
});
