// Finds the folder in which nanobot is installed.
import { existsSync } from "node:fs";
import { dirname, join, sep } from "node:path";

/** The installed package, which holds `builtin-skills` and `workspace-template`. */
export const PACKAGE_ROOT: string = findPackage(import.meta.dirname);

function findPackage(folder: string): string {
  return existsSync(join(folder, "workspace-template")) || folder === sep ? folder : findPackage(dirname(folder));
}
