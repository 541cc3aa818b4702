// Bundles the web console for browsers. Each file's name holds a hash of its content, so browsers can keep it for good.
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

export async function buildConsole(outdir) {
  const result = await build({
    entryPoints: ["src/console/main.tsx", "src/console/styles.css", "src/console/icon.svg"],
    outdir,
    entryNames: "[name]-[hash]",
    bundle: true,
    format: "esm",
    target: ["chrome123", "firefox128", "safari17.5"],
    loader: { ".svg": "copy" },
    minify: true,
    legalComments: "none",
    metafile: true,
    logLevel: "error",
  });
  const names = Object.keys(result.metafile.outputs).map((path) => basename(path));
  const hashed = (name) => names.find((each) => each.replace(/-\w+\./, ".") === name);
  const page = readFileSync("src/console/index.html", "utf8").replace(/(?<=\/assets\/)[\w.]+/g, hashed);
  writeFileSync(join(outdir, "index.html"), page);
  return result;
}
