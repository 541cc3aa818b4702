// Chromium, driven by Playwright, with the console open in it.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium, type BrowserContextOptions, type Page } from "playwright-core";

/** With these, Chromium contacts nothing but the pages that it is sent to. */
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--no-proxy-server",
];

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 390, height: 780 };

/** `CHROMIUM` names the program, where it is not on the PATH. */
export function findChromium(): string | undefined {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const places = names.flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)));
  return process.env.CHROMIUM ?? places.find((path) => existsSync(path));
}

/** Opens a login link in a new browser. `problems` collects what no page may do: fail, or ask another origin for anything. */
export async function openBrowser(link: string, options: BrowserContextOptions = {}) {
  const executablePath = findChromium();
  if (!executablePath) throw new Error("The console's tests need Chromium. Install it, or name it in CHROMIUM.");
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  const context = await browser.newContext({ viewport: DESKTOP, reducedMotion: "reduce", locale: "en-GB", ...options });
  context.setDefaultTimeout(30_000);
  const { origin } = new URL(link);
  const problems: string[] = [];
  context.on("weberror", (error) => problems.push(String(error.error().stack)));
  context.on("console", (message) => /Content Security|Trusted/.test(message.text()) && problems.push(message.text()));
  context.on("request", (request) => new URL(request.url()).origin !== origin && problems.push(request.url()));
  const page = await context.newPage();
  await page.goto(link);
  await page.getByRole("navigation", { name: "Screens" }).waitFor();
  return { browser, context, page, problems, go: (path: string, tab = page) => tab.goto(`${origin}/#/${path}`) };
}

/** What axe finds wrong with the page as it is now, and whether anything is wider than the window. */
export async function faultsOf(page: Page, only?: string[]): Promise<string[]> {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const options = JSON.stringify({ resultTypes: ["violations"], preload: false, runOnly: only });
  const { violations } = (await page.evaluate(`axe.run(${options})`)) as axe.AxeResults;
  const tooWide = await page.evaluate(
    `[...document.querySelectorAll("html, main, .scroll, .header, dialog")].filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => "too wide: " + each.tagName + " " + each.className)`,
  );
  return [
    ...violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
    ...(tooWide as string[]),
  ];
}
