// Checks that imports go one way, types included, and that each SDK is used in one folder. `npm run check` runs it.
// Usage: node scripts/check-layers.mjs [SOURCE_FOLDER]
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Within each folder, from the top layer down. A layer may import only from itself and from those after it. */
const LAYERS = {
  "": [
    "cli",
    "console",
    "gateway",
    "manage",
    "assistant",
    "tools",
    "context",
    "agent",
    "models",
    "versions",
    "skills",
    "sandbox",
    "store",
    "config",
    "channels",
    "domain",
    "lib",
  ],
  "assistant/": [
    "app.ts",
    "queue",
    "commands",
    "schedule",
    "memory",
    "turn",
    "changes",
    "history",
    "access",
    "assistant.ts",
    "operations.ts",
  ],
};

/** By the start of a package's name, the one place that may import it. */
const SDKS = {
  "@anthropic-ai/": "models/",
  openai: "models/openai/",
  grammy: "channels/telegram/",
  "discord.js": "channels/discord/",
  "@slack/": "channels/slack/",
  "@larksuiteoapi/": "channels/feishu/",
  imapflow: "channels/email/",
  nodemailer: "channels/email/",
  "@modelcontextprotocol/": "tools/mcp/",
  "@photostructure/": "store/",
  preact: "console/",
  hono: "gateway/http/",
  "@hono/": "gateway/http/",
  commander: "cli/",
  "@clack/": "cli/",
};

const IMPORT = /(?:\bfrom|^import|\bimport\()\s*"([^"]+)"/gm;

/** The name of the layer in `parent` that a file belongs to, if the file is in `parent` at all. */
const layerOf = (file, parent) => (file.startsWith(parent) ? file.slice(parent.length).split("/")[0] : undefined);

function problemsWithImport(file, specifier) {
  if (!specifier.startsWith(".")) {
    const home = Object.entries(SDKS).find(([name]) => specifier.startsWith(name))?.[1];
    return home && !file.startsWith(home) ? [`${specifier} may be imported only in ${home}`] : [];
  }
  const target = join(dirname(file), specifier);
  return Object.entries(LAYERS).flatMap(([parent, layers]) => {
    const [own, other] = [layerOf(file, parent), layerOf(target, parent)];
    const pointsUp = own && layers.includes(other) && layers.indexOf(other) < layers.indexOf(own);
    return pointsUp ? [`${parent}${own} may not import ${target}, because ${parent}${other} lies above it`] : [];
  });
}

/** What a file imports, apart from types. */
function codeImports(file, source) {
  const imports = source.replace(/^import type [^;]*;/gm, "").matchAll(IMPORT);
  return Array.from(imports, (match) => join(dirname(file), match[1]));
}

/** The command line only parses and prints. It may open the database, but leaves every query to manage/. */
function problemsWithStoreUse(file, source) {
  if (!file.startsWith("cli/")) return [];
  return codeImports(file, source)
    .filter((target) => target.startsWith("store/") && target !== "store/open.ts")
    .map((target) => `cli may import only types from ${target}. Put the operation in manage/`);
}

/** The console runs in a browser. It shares types with the rest, and this code, which needs nothing of Node's. */
const FOR_BROWSERS = /^(console|domain|lib\/text|channels\/markdown)\/|^lib\/(errors|durations)\.ts$|\/wording\.ts$/;

function problemsInBrowser(file, source) {
  if (!file.startsWith("console/")) return [];
  return codeImports(file, source)
    .filter((target) => !FOR_BROWSERS.test(target))
    .map((target) => `console may import only types from ${target}. Ask the gateway over HTTP`);
}

function problemsIn(root, file) {
  const homeless = Object.entries(LAYERS).flatMap(([parent, layers]) => {
    const layer = layerOf(file, parent);
    return layer && !layers.includes(layer)
      ? [`${parent}${layer} is no layer. Add it in scripts/check-layers.mjs`]
      : [];
  });
  const source = readFileSync(join(root, file), "utf8");
  const specifiers = Array.from(source.matchAll(IMPORT), (match) => match[1]);
  const problems = [
    ...homeless,
    ...specifiers.flatMap((specifier) => problemsWithImport(file, specifier)),
    ...problemsWithStoreUse(file, source),
    ...problemsInBrowser(file, source),
  ];
  return problems.map((problem) => `${join(root, file)}: ${problem}.`);
}

const [root = "src"] = process.argv.slice(2);
const files = readdirSync(root, { recursive: true }).filter((file) => /\.tsx?$/.test(file));
const problems = files.flatMap((file) => problemsIn(root, file));
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
