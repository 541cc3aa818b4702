// Bundles src/ into dist/: the bin, the program that it starts, some libraries, and the reader of documents.
import { execFileSync } from "node:child_process";
import {
  chmodSync,
  copyFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { build } from "esbuild";
import { buildConsole } from "./build-console.mjs";

// The build takes the place of dist/ only once it is complete, and works.
const outdir = `dist.${process.pid}`;
process.on("exit", () => rmSync(outdir, { recursive: true, force: true }));
const { dependencies, optionalDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

const common = {
  outdir,
  bundle: true,
  platform: "node",
  target: "node20.19",
  minify: true,
  legalComments: "none",
  // The packages that hold native code are the only ones installed beside the bundles.
  external: Object.keys({ ...dependencies, ...optionalDependencies }),
  metafile: true,
  logLevel: "error",
};

// Large libraries that few runs need are files of their own, which cost nothing until they are imported.
const APART = [
  "discord.js",
  "@slack/web-api",
  "@slack/socket-mode",
  "@larksuiteoapi/node-sdk/lib/index.js",
  "imapflow",
  "htmlparser2",
  "nodemailer/lib/mail-composer",
  "nodemailer/lib/smtp-connection",
  "@modelcontextprotocol/client",
  "@exodus/bytes/encoding.js",
  "iconv-lite",
  "@clack/prompts",
  "cron",
  "tar",
  "@peculiar/x509",
  "@pydantic/genai-prices",
];
const fileOf = (library) => `lib/${library.replace(/\W+/g, "-").replace(/^-/, "")}`;
// What a file is built from, where that is not the library's own entry.
const ENTRIES = {
  // The rest is a client for every route of Feishu's API.
  "@larksuiteoapi/node-sdk/lib/index.js":
    'export { EventDispatcher, WSClient } from "@larksuiteoapi/node-sdk/es/index.js";',
  // In this form, the default export is the module itself.
  "nodemailer/lib/mail-composer": 'module.exports = require("nodemailer/lib/mail-composer");',
  "nodemailer/lib/smtp-connection": 'module.exports = require("nodemailer/lib/smtp-connection");',
};
// By package, the libraries that import it and never call it, because they get our requests, sockets and logger.
const UNUSED = { undici: /discord/, axios: /larksuite/, pino: /imapflow/, socks: /imapflow/ };
const trim = {
  name: "trim",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[^.]/ }, ({ path, kind, importer }) => {
      if (kind === "entry-point") return path in ENTRIES ? { path, namespace: "entry" } : undefined;
      if (path === "@slack/web-api") return { path: `./${basename(fileOf(path))}.js`, external: true };
      const isUnused =
        Object.hasOwn(UNUSED, path) && UNUSED[path].test(relative(realpathSync("node_modules"), importer));
      return isUnused ? { path: resolve(path === "axios" ? "scripts/no-axios.cjs" : "scripts/empty.cjs") } : undefined;
    });
    onLoad({ filter: /./, namespace: "entry" }, ({ path }) => ({ contents: ENTRIES[path], resolveDir: "." }));
  },
};
const libraries = await build({
  ...common,
  entryPoints: APART.map((library) => ({ in: library, out: fileOf(library) })),
  format: "cjs",
  // discord.js finds the limits of its caches by the names of classes.
  keepNames: true,
  plugins: [trim],
});
const leaveApart = {
  name: "leave-apart",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[^.]/ }, ({ path }) => (APART.includes(path) ? { path, namespace: "apart" } : undefined));
    onLoad({ filter: /./, namespace: "apart" }, ({ path }) => ({
      contents: `module.exports = require("./src/lib/program-files.ts").loadLibrary("${fileOf(path)}.js");`,
      resolveDir: ".",
    }));
  },
};

// One file, in which a module runs only when it is first imported. As chunks, finding and linking them took 70 ms.
const program = await build({
  ...common,
  entryPoints: ["src/cli/main.ts"],
  entryNames: "main-[hash]",
  // For src/lib/stack.ts. In short lines, the escaping below moves few columns.
  sourcemap: "external",
  sourcesContent: false,
  lineLimit: 500,
  format: "cjs",
  supported: { "dynamic-import": false },
  loader: { ".md": "text", ".sql": "text", ".pl": "text" },
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  plugins: [leaveApart],
  define: { "import.meta.dirname": "__dirname", "import.meta.filename": "__filename" },
  banner: { js: '(function (require, __filename, __dirname) {"use strict";' },
  footer: { js: "})" },
});
const bundle = Object.keys(program.metafile.outputs).find((file) => file.endsWith(".js"));
// The bin reads it as Latin-1, which is quicker and half the size in memory. esbuild leaves regular expressions as typed.
const escape = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
writeFileSync(bundle, readFileSync(bundle, "utf8").replace(/[\u0080-\uffff]/g, escape));

await build({
  ...common,
  entryPoints: { nanobot: "src/cli/launch.ts" },
  format: "cjs",
  define: { BUNDLE: JSON.stringify(basename(bundle)) },
});
writeFileSync(join(outdir, "package.json"), '{ "type": "commonjs" }\n');
chmodSync(join(outdir, "nanobot.js"), 0o755);

// What commands find in their sandbox. src/sandbox/environment.ts names these files.
const inside = join(outdir, "sandbox");
await build({ ...common, entryPoints: ["src/sandbox/inside/node-preload.ts"], outdir: inside, format: "cjs" });
for (const [source, target] of [
  ["usercustomize.py", "python/usercustomize.py"],
  ...["ssh", "scp", "sftp"].map((name) => ["ssh.sh", `bin/${name}`]),
  ...["python", "pip"].map((name) => ["unversioned.sh", `unversioned/${name}/${name}`]),
]) {
  cpSync(join("src/sandbox/inside", source), join(inside, target));
}

// libvips starts its threads from its own file, so that file is copied and not bundled.
const VIPS = "node_modules/wasm-vips/lib/vips-node.mjs";
const copiedVips = { path: `./${basename(VIPS)}`, external: true };
const READER_FILES = [VIPS, "node_modules/wasm-vips/lib/vips.wasm", "node_modules/@embedpdf/pdfium/dist/pdfium.wasm"];
const reader = await build({
  ...common,
  entryPoints: ["src/tools/documents/reader.ts"],
  outdir: join(outdir, "reader"),
  outExtension: { ".js": ".mjs" },
  format: "esm",
  splitting: true,
  plugins: [{ name: "vips", setup: ({ onResolve }) => onResolve({ filter: /^wasm-vips$/ }, () => copiedVips) }],
  banner: { js: 'import{createRequire as __require}from"node:module";const require=__require(import.meta.url);' },
});
for (const file of READER_FILES) copyFileSync(file, join(outdir, "reader", basename(file)));

const webConsole = await buildConsole(join(outdir, "console"));

const inputs = [libraries, program, webConsole, reader].flatMap(({ metafile }) => Object.keys(metafile.inputs));
const bundled = [...inputs, ...READER_FILES].flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []);
const folders = [...new Set(bundled)].toSorted();
// For audit.mjs.
writeFileSync(
  join(outdir, "bundled.json"),
  JSON.stringify(folders.map((folder) => folder.replace(/^.*?(?=node_modules\/)/, ""))),
);
const notices = folders.map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|third-party)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file), "utf8"))].join(
    "\n\n",
  );
});
writeFileSync(join(outdir, "THIRD-PARTY-NOTICES.txt"), notices.join(`\n\n${"-".repeat(80)}\n\n`));

await import("./copy-manual.mjs");

// This shows that the bundle starts, and leaves the first cache of compiled code.
execFileSync(process.execPath, [join(outdir, "nanobot.js"), "--version"], { env: {} });

const replaced = `${outdir}.old`;
if (existsSync("dist")) renameSync("dist", replaced);
renameSync(outdir, "dist");
rmSync(replaced, { recursive: true, force: true });
