// Runs a TypeScript program, which Node 20 cannot do by itself. Usage: node scripts/run.mjs ENTRY [ARGUMENTS]
import { readFileSync, rmSync } from "node:fs";
import { basename, dirname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";

const [entry] = process.argv.splice(2, 1);
if (!entry) {
  console.error("Usage: node scripts/run.mjs ENTRY [ARGUMENTS]");
  process.exit(2);
}

// From here the bundle finds the installed packages.
const bundle = new URL(`../node_modules/.cache/${basename(entry, ".ts")}-${process.pid}.mjs`, import.meta.url);

/** A module finds the repository from its own place, so it keeps that place in the bundle. */
const keepPlaces = {
  name: "keep-places",
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8")
        .replaceAll("import.meta.url", JSON.stringify(pathToFileURL(path)))
        .replaceAll("import.meta.dirname", JSON.stringify(dirname(path))),
      loader: "ts",
    })),
};

await build({
  entryPoints: [entry],
  outfile: fileURLToPath(bundle),
  bundle: true,
  packages: "external",
  format: "esm",
  platform: "node",
  target: "node20.19",
  sourcemap: "inline",
  loader: { ".md": "text", ".sql": "text", ".pl": "text" },
  plugins: [keepPlaces],
  logLevel: "error",
}).catch(() => process.exit(1));

process.on("exit", () => rmSync(bundle));
process.setSourceMapsEnabled(true);
await import(bundle.href);
