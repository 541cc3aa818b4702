// The files in `dist/` that are loaded only when first needed: large libraries, the reader of documents, the source map.
// A build or an upgrade replaces them under a gateway that runs for months, so the gateway holds them open. The system
// then keeps their content, and if one is needed after it was replaced, they are all copied out for this process.
import * as fs from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative } from "node:path";
import { PACKAGE_ROOT } from "./package-root.ts";

const DIST = join(PACKAGE_ROOT, "dist");

/** Module state, since it describes the running process itself. */
let held: { descriptors: Map<string, number>; copyFolder: string; isCopied: boolean } | undefined;

/** Opens every file in `dist/`. `copyFolder` must belong to this process alone, and be out of the agent's reach. */
export function holdProgramFiles(copyFolder: string): void {
  const descriptors = new Map<string, number>();
  for (const entry of fs.readdirSync(DIST, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile() && !entry.name.includes(".cache")) descriptors.set(relative(DIST, path), fs.openSync(path, "r"));
  }
  const removeCopy = (): void => fs.rmSync(copyFolder, { recursive: true, force: true });
  removeCopy();
  process.once("exit", removeCopy);
  held = { descriptors, copyFolder, isCopied: false };
}

/** The path of a file of the running version, even after an upgrade. `name` is relative to `dist/`. */
export function programFile(name: string): string {
  const installed = join(DIST, name);
  const descriptor = held?.descriptors.get(name);
  if (!held || descriptor === undefined) return installed;
  if (fs.statSync(installed, { throwIfNoEntry: false })?.ino === fs.fstatSync(descriptor).ino) return installed;
  if (!held.isCopied) {
    try {
      for (const [each, fd] of held.descriptors) copyOut(fd, join(held.copyFolder, each));
      held.isCopied = true;
    } catch {
      // With a full disk, the new version's file is the best that there is.
      fs.rmSync(held.copyFolder, { recursive: true, force: true });
      return installed;
    }
  }
  return join(held.copyFolder, name);
}

function copyOut(descriptor: number, path: string): void {
  const content = Buffer.alloc(fs.fstatSync(descriptor).size);
  fs.readSync(descriptor, content, 0, content.length, 0);
  fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  fs.writeFileSync(path, content);
}

/** The build turns each import of a large library into a call of this. */
export function loadLibrary(name: string): unknown {
  return createRequire(join(DIST, name))(programFile(name));
}
