// Bundles src/ into dist/. Each command and each heavy library is a chunk that loads on first use.
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const outdir = process.env.NANOBOT_DIST ?? "dist";
const { dependencies, optionalDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: { nanobot: "src/main.ts" },
  outdir,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  minify: true,
  // node-fetch, under grammy, recognises an AbortSignal by its class name.
  keepNames: true,
  legalComments: "none",
  loader: { ".md": "text", ".sql": "text" },
  // The packages that hold native code are the only ones installed beside the bundle.
  external: Object.keys({ ...dependencies, ...optionalDependencies }),
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  banner: { js: 'import{createRequire as __require}from"node:module";const require=__require(import.meta.url);' },
  // write-file-atomic names its temporary files after this.
  define: { __filename: "import.meta.url" },
  metafile: true,
  logLevel: "error",
});
chmodSync(join(outdir, "nanobot.js"), 0o755);

const bundled = Object.keys(metafile.inputs).flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []);
const notices = [...new Set(bundled)].toSorted().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file), "utf8"))].join(
    "\n\n",
  );
});
writeFileSync(join(outdir, "THIRD-PARTY-NOTICES.txt"), notices.join(`\n\n${"-".repeat(80)}\n\n`));
