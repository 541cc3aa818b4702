// The web console in Chromium: its size, its cost to the gateway, and a very long chat and a very large library.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import { findChromium, openBrowser } from "../console/browser.ts";
import { writeLongChat } from "../console/long-chat.ts";
import { send } from "../gateway/http/server.ts";
import { markdown, seeded, writeSkills } from "./corpus.ts";
import { atMost, time, type Row, type Scenario } from "./measure.ts";
import { rssOf } from "./processes.ts";
import { withRig, type Rig } from "./rig.ts";

const LARGE = 10_000;
const OPEN_MS = 300;
const FRAMES = 600;

async function start(rig: Rig) {
  const gateway = rig.start("gateway");
  while (!gateway.stderr.includes("gateway started") && !gateway.ended) await sleep(50);
  const command = rig.start("console");
  await command.succeeds();
  return { gateway, link: command.stdout.trim() };
}

/** From the change of address to the frame after the one in which `selector` first matches. The page times itself. */
async function open(page: Page, path: string, selector: string): Promise<number> {
  await page.evaluate(`location.hash = "#/jobs"`);
  await page.locator("h1", { hasText: "Jobs" }).waitFor();
  return page.evaluate(`(async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const began = performance.now();
    location.hash = "#/${path}";
    while (!document.querySelector(${JSON.stringify(selector)})) await frame();
    await frame();
    return performance.now() - began;
  })()`);
}

/** Scrolls 60 pixels a frame, and gives the time that 95 in 100 frames stay within. */
function scroll(page: Page, selector: string, direction: 1 | -1): Promise<number> {
  return page.evaluate(`(async () => {
    const element = document.querySelector(${JSON.stringify(selector)}).closest(".scroll");
    const times = [];
    for (let last = await new Promise(requestAnimationFrame); times.length < ${FRAMES}; ) {
      element.scrollTop += ${direction * 60};
      const now = await new Promise(requestAnimationFrame);
      times.push(now - last);
      last = now;
    }
    return times.sort((a, b) => a - b)[${FRAMES * 0.95}];
  })()`);
}

/** Returns what says how much CPU time the main threads have used since it was last asked. Load hardly changes that. */
async function cpuMeter(page: Page, pid: number) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  let last = [0, 0];
  return async (times: number) => {
    const { metrics } = await session.send("Performance.getMetrics");
    const pageMs = metrics.find(({ name }) => name === "TaskDuration")!.value * 1000;
    const now = [pageMs, Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, "utf8")) / 1e6];
    const [inPage, inGateway] = now.map((ms, at) => ((ms - last[at]!) / times).toFixed(1));
    last = now;
    return `CPU: ${inPage} ms in the page, ${inGateway} ms in the gateway`;
  };
}

async function firstScreen(rig: Rig): Promise<Row[]> {
  const { gateway, link } = await start(rig);
  const atStart = rssOf(gateway.pid);
  await send(new URL(link).origin, "/health");
  const before = rssOf(gateway.pid);
  const { browser, page } = await openBrowser(link);
  try {
    await page.getByText("What can I do for you?").waitFor();
    const bytes = await page.evaluate<number>(
      `performance.getEntries().reduce((sum, entry) => sum + (entry.encodedBodySize ?? 0), 0)`,
    );
    const note = `${atStart.toFixed(1)} MB at the start, ${before.toFixed(1)} MB after /health`;
    return [
      atMost("Console: the first screen, gzipped", bytes / 1000, 150, "KB"),
      { name: "Console: the gateway's RSS grows by", value: rssOf(gateway.pid) - before, unit: "MB", note },
    ];
  } finally {
    await browser.close();
  }
}

async function atScale(rig: Rig, runs: number): Promise<Row[]> {
  const random = seeded(1);
  writeSkills(rig.home, LARGE);
  writeLongChat(rig.home, "long", LARGE, (index) => (index % 2 ? markdown(random, 600) : random.prose(120)));
  const { gateway, link } = await start(rig);
  const { browser, page } = await openBrowser(link);
  const cpuForEach = await cpuMeter(page, gateway.pid);
  const rows: Row[] = [];
  try {
    for (const [what, path, selector, direction] of [
      ["a chat of 10,000 messages", "chat/long", "[data-row]", -1],
      ["its trace", "conversations/web:long", ".turn", -1],
      ["a library of 10,000 skills", "skills", ".long-list .list-row", 1],
    ] as const) {
      // The first look at a new library waits until the gateway has read it.
      await open(page, path, selector);
      await cpuForEach(1);
      const opening = await time(`Console: open ${what}`, runs, () => open(page, path, selector));
      rows.push({ ...opening, target: `${OPEN_MS} ms`, met: opening.value! <= OPEN_MS, note: await cpuForEach(runs) });
      const frameMs = await scroll(page, selector, direction);
      rows.push(atMost("A frame while it scrolls, 95th percentile", frameMs, 34, "ms", await cpuForEach(FRAMES)));
    }
    return rows;
  } finally {
    await browser.close();
  }
}

export const CONSOLE: Scenario = {
  id: "console",
  oursOnly: true,
  async run({ runs }) {
    if (!findChromium()) return [{ name: "Console", note: "left out, since Chromium is not installed" }];
    return [...(await withRig({}, firstScreen)), ...(await withRig({}, (rig) => atScale(rig, runs)))];
  },
};
