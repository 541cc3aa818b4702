// Reads any kind of source (a git repository, a folder, an archive or a registry) into a SourceTree.
import { isAbsolute } from "node:path";
import type { InstallSource } from "../../../domain/versions.ts";
import { withDeadline } from "../../../lib/deadline.ts";
import { NotFoundError, OperationError, UsageError, describeError } from "../../../lib/errors.ts";
import { ProxyError } from "../../../lib/http/proxy.ts";
import { withoutFullStop } from "../../../lib/text/clip.ts";
import { readResolved } from "../../../sandbox/files.ts";
import { download } from "../../../tools/web/download.ts";
import { fetchFromClawHub } from "../registries/clawhub.ts";
import { MalwareError, requireSuccess } from "../registries/registry.ts";
import { fetchFromSkillsSh } from "../registries/skills-sh.ts";
import { fetchRepository, headOf } from "./git.ts";
import {
  DOWNLOAD_SECONDS,
  folderTree,
  NOT_SHIPPED,
  SOURCE_LIMIT,
  type FetchContext,
  type FetchedSource,
} from "./source-tree.ts";
import { describeSource } from "./source.ts";

interface SourceKind {
  read(source: InstallSource, context: FetchContext): Promise<FetchedSource>;
  /** What to do when it cannot be read. */
  fix: string;
  /** Its key in `skills.registries`. */
  registry?: "clawhub" | "skillsSh";
}

const LATER = "Try again later, or choose another skill.";
const KINDS: Record<InstallSource["kind"], SourceKind> = {
  git: { read: fetchRepository, fix: "Check the address. A private repository needs git to be signed in already." },
  folder: { read: readFolder, fix: "Give the folder that holds the skill." },
  archive: { read: readArchive, fix: "Get a sound copy, or unpack it and give the skill's folder." },
  clawhub: { read: fetchFromClawHub, fix: LATER, registry: "clawhub" },
  "skills-sh": { read: fetchFromSkillsSh, fix: LATER, registry: "skillsSh" },
};

/** Lists what a source holds. Throws a `MalwareError`, before any download, for a skill that its registry has blocked. */
export async function fetchSource(source: InstallSource, context: FetchContext): Promise<FetchedSource> {
  const kind = KINDS[source.kind];
  if (kind.registry && !context.config.skills.registries[kind.registry].enabled) {
    throw new UsageError(`That registry is turned off, by skills.registries.${kind.registry}.enabled in the config.`);
  }
  try {
    return await kind.read(source, context);
  } catch (error) {
    context.signal.throwIfAborted();
    if ([MalwareError, NotFoundError, UsageError].some((type) => error instanceof type)) throw error;
    const fix = error instanceof ProxyError ? "Check the proxy variables." : kind.fix;
    const cause = withoutFullStop(describeError(error));
    throw new OperationError(`Cannot read ${describeSource(source)}: ${cause}. ${fix}`, { cause: error });
  }
}

async function readFolder(source: InstallSource, { signal }: FetchContext): Promise<FetchedSource> {
  const files = folderTree(source.location, (path) => NOT_SHIPPED.test(path));
  return { tree: { ...files, commit: await headOf(source.location, signal) }, source, within: "" };
}

async function readArchive(source: InstallSource, context: FetchContext): Promise<FetchedSource> {
  const { location } = source;
  const bytes = isAbsolute(location) ? readResolved(location, SOURCE_LIMIT.bytes) : await get(location, context);
  const { archiveTree } = await import("./archive.ts");
  return { tree: await archiveTree(bytes), source, within: "" };
}

async function get(url: string, { signal, rule }: FetchContext): Promise<Buffer> {
  const answer = await withDeadline(DOWNLOAD_SECONDS, signal, (limited) =>
    download(new URL(url), { rule: rule ?? "any" }, limited),
  );
  requireSuccess(answer);
  return answer.bytes;
}
