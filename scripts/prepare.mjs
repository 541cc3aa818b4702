// npm runs this after an install. A global install from git comes without devDependencies, so fetch them first.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync("node_modules/esbuild")) {
  execSync("npm ci --global=false --include=dev --ignore-scripts", { stdio: "inherit" });
}
await import("./build.mjs");
