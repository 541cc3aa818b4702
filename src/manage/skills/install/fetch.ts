// Reads any kind of source (a git repository, a folder or an archive) into a SourceTree.
import { mkdtempSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { InstallSource } from "../../../domain/versions.ts";
import { OperationError, describeError } from "../../../lib/errors.ts";
import { ProxyError } from "../../../lib/http/proxy.ts";
import { readResolved } from "../../../sandbox/files.ts";
import { fetchRepository, headOf } from "./git.ts";
import { folderTree, NOT_SHIPPED, SOURCE_LIMIT, type FetchedSource } from "./source-tree.ts";
import { describeSource } from "./source.ts";

const DOWNLOAD_MS = 300_000;
const FIXES = {
  git: "Check the address. A private repository needs git to be signed in already.",
  folder: "Give the folder that holds the skill.",
  archive: "Get a sound copy, or unpack it and give the skill's folder.",
};

/** Lists what a source holds. A repository is fetched into `scratch`, which must last as long as the tree is read. */
export async function fetchSource(
  source: InstallSource,
  scratch: string,
  signal: AbortSignal = new AbortController().signal,
): Promise<FetchedSource> {
  const { kind, location } = source;
  try {
    if (kind === "git") return await fetchRepository(source, mkdtempSync(join(scratch, "git-")), signal);
    if (kind === "folder") {
      const tree = {
        ...folderTree(location, (path) => NOT_SHIPPED.test(path)),
        commit: await headOf(location, signal),
      };
      return { tree, source, within: "" };
    }
    const bytes = isAbsolute(location) ? readResolved(location, SOURCE_LIMIT.bytes) : await get(location, signal);
    const { archiveTree } = await import("./archive.ts");
    return { tree: await archiveTree(bytes), source, within: "" };
  } catch (error) {
    signal.throwIfAborted();
    const fix = error instanceof ProxyError ? "Check the proxy variables." : FIXES[kind];
    const cause = describeError(error).replace(/\.$/, "");
    throw new OperationError(`Cannot read ${describeSource(source)}: ${cause}. ${fix}`, { cause: error });
  }
}

async function get(url: string, signal: AbortSignal): Promise<Buffer> {
  const { download } = await import("../../../tools/web/download.ts");
  const limited = AbortSignal.any([signal, AbortSignal.timeout(DOWNLOAD_MS)]);
  const { status, bytes } = await download(new URL(url), {}, limited);
  if (status !== 200) throw new OperationError(`the server answered ${status}`);
  return bytes;
}
