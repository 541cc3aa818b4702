// Fails if a library that users run has a known vulnerability. `npm audit --omit=dev` would miss nearly all of them:
// the bundled libraries are development dependencies. Run it after a build.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));

const installed = Object.entries(readJson("package-lock.json").packages).filter(([folder, { dev }]) => folder && !dev);
const shipped = new Set([...readJson("dist/bundled.json"), ...installed.map(([folder]) => folder)]);

const { stdout, stderr } = spawnSync("npm", ["audit", "--json", "--include=dev"], { encoding: "utf8" });
const { vulnerabilities } = JSON.parse(stdout || "{}");
if (!vulnerabilities) {
  console.error(`npm audit gave no report.\n${stdout}${stderr}`);
  process.exit(2);
}

// An entry of `via` that is only a name points at a dependency, which has an entry of its own.
const found = Object.values(vulnerabilities)
  .filter(({ nodes }) => nodes.some((folder) => shipped.has(folder)))
  .flatMap(({ via }) => via.filter((advisory) => typeof advisory !== "string"));
for (const { name, severity, title, url } of found) console.error(`${name} (${severity}): ${title} ${url}`);
console.log(`Known vulnerabilities in the ${shipped.size} packages that users get: ${found.length}.`);
process.exitCode = found.length > 0 ? 1 : 0;
