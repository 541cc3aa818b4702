// Installs skills from a folder, an archive, a git repository or a registry. The plan reads the source and previews
// each skill.
import type { Assistant } from "../../../assistant/assistant.ts";
import { UsageError, NotFoundError, ConflictError } from "../../../lib/errors.ts";
import { someOf, counted } from "../../../lib/text/format.ts";
import { didYouMean } from "../../../lib/text/suggest.ts";
import { inspect } from "../../../sandbox/disk.ts";
import { foldName } from "../../../skills/names.ts";
import { trackedSkillAt } from "../../../versions/tracked-items.ts";
import { signatureOf } from "../../../versions/tree.ts";
import { rollbackCommand, commandLine } from "../../../versions/undo-command.ts";
import { withSkillsLock, requireUnchanged, forEachSkill, changeSkills, type SkillFailure } from "../changing.ts";
import { currentSkills, type OperationOptions } from "../operation.ts";
import { fetchSource } from "./fetch.ts";
import { lossesAt, type Loss } from "./losses.ts";
import { previewSkill, requireUnflagged, type SkillPreview } from "./preview.ts";
import { saveInstallRecord, payloadOf, incomingSkill, type IncomingSkill } from "./records.ts";
import { readOfferedSkill, listOfferedSkills, isSkillName, type OfferedSkill } from "./skill-files.ts";
import { sizeLimiter, SOURCE_LIMIT, type FetchContext } from "./source-tree.ts";
import { parseSource, describeSource } from "./source.ts";
import { workspaceSkillPath, replaceFolder } from "./workspace.ts";

export interface InstallRequest {
  /** A folder, an archive, a git URL, owner/repo, a GitHub tree URL, or the `source` of a registry's search result. */
  source: string;
  /** Which of the source's skills, by name or by folder. */
  skills?: string[];
  all?: boolean;
  /** Another name for the one chosen skill. */
  name?: string;
  /** Replace a workspace skill of the same name. */
  force?: boolean;
  /** Take a skill that its registry has flagged as suspicious. Nothing installs one that is flagged as malware. */
  allowSuspicious?: boolean;
}

/** One of several skills in a source. */
export interface SkillChoice {
  name: string;
  folder: string;
  description: string;
}

/** The source has several skills, and the request chose none. Plan again with `skills` or `all`. */
export class ChoiceNeededError extends UsageError {
  readonly choices: SkillChoice[];

  constructor(choices: SkillChoice[]) {
    super(`The source has ${counted(choices.length, "skill")}. Choose with --skill NAME, or take --all.`);
    this.choices = choices;
  }
}

export interface InstallOptions extends OperationOptions {
  /** Asked in place of a `ChoiceNeededError`, which saves reading the source twice. Returns the chosen folders. */
  choose?: (choices: SkillChoice[]) => Promise<string[]>;
  /** Where a relative path starts. The default is this process's folder. */
  cwd?: string;
  /** For a source that the model chose: a download then reaches only public hosts and these. */
  rule?: FetchContext["rule"];
}

export interface PlannedInstall extends SkillPreview {
  path: string;
  /** Present when something is at `path` already. */
  replaces?: { losses: Loss[]; signature: string };
  /** A skill of the same name elsewhere. */
  sameNameAt?: string;
}

export interface InstallPlan {
  from: string;
  skills: PlannedInstall[];
  failures: SkillFailure[];
  /**
   * By skill name, the files that were previewed, so that exactly those are installed. This is not for display: it is
   * large, and the record may hold the source's login.
   */
  payload: Map<string, IncomingSkill>;
}

export interface InstallResult {
  skills: { name: string; path: string; undo: string }[];
  failures: SkillFailure[];
}

export async function planInstall(
  assistant: Assistant,
  request: InstallRequest,
  options: InstallOptions = {},
): Promise<InstallPlan> {
  const { config, db } = assistant;
  const source = parseSource(request.source, options.cwd);
  if (request.name !== undefined && !isSkillName(request.name)) {
    throw new UsageError("--name takes up to 64 letters, digits and hyphens.");
  }
  const library = await currentSkills(assistant, options);
  return withSkillsLock(config, options, async (scratch) => {
    options.onStatus?.(`Reading ${describeSource(source)}…`);
    const { signal = new AbortController().signal, rule } = options;
    const fetched = await fetchSource(source, { config, scratch, signal, rule });
    requireUnflagged(fetched.listing, request.allowSuspicious);
    const from = describeSource(fetched.source, fetched.tree.commit);
    const offers = await listOfferedSkills(fetched);
    if (offers.length === 0) {
      const where = fetched.within ? `${fetched.within} of ${from}` : from;
      throw new NotFoundError(`There is no SKILL.md in ${where}, so it holds no skill.`);
    }
    const chosen = await chooseOffers(offers, request, options);
    if (request.name && chosen.length > 1) throw new UsageError("--name is for one skill. Choose it with --skill.");

    const payload = new Map<string, IncomingSkill>();
    const takenNames = new Set<string>();
    const count = sizeLimiter("What was chosen", SOURCE_LIMIT);
    const named = chosen.map((offer) => ({ ...offer, name: request.name ?? offer.name }));
    const planned = await forEachSkill(named, options, async (offer): Promise<PlannedInstall> => {
      const { name, folder } = offer;
      const path = workspaceSkillPath(config, name);
      if (takenNames.has(foldName(name))) {
        throw new ConflictError(`Two have that name. For this one, use --skill ${folder} --name OTHER.`);
      }
      if (inspect(path) && !request.force) {
        throw new ConflictError(
          `${path} is already there. Use \`nanobot skills update\`, --force to replace it, or --name OTHER.`,
        );
      }
      const files = await readOfferedSkill(fetched, offer);
      for (const file of files.values()) count("bytes" in file ? file.bytes.length : 0);
      const replaces = inspect(path) && { signature: signatureOf(path), losses: lossesAt(db, path) };
      const preview = previewSkill(assistant, offer, files, fetched.listing);
      takenNames.add(foldName(name));
      payload.set(name, incomingSkill(fetched, folder, files));
      return { ...preview, path, replaces, sameNameAt: replaces ? undefined : library.find(name)?.path };
    });
    options.signal?.throwIfAborted();
    return { from, ...planned, payload };
  });
}

/** Where a skill's folder has appeared or changed since the plan, it stays, and is listed among the failures. */
export function applyInstall(
  assistant: Assistant,
  plan: InstallPlan,
  options: OperationOptions = {},
): Promise<InstallResult> {
  const { config, db } = assistant;
  const origin = `install from ${plan.from}`;
  return changeSkills(assistant, origin, options, (scratch) =>
    forEachSkill(plan.skills, options, ({ name, replaces }) => {
      const path = workspaceSkillPath(config, name);
      if (replaces) requireUnchanged(path, replaces.signature);
      else if (inspect(path)) throw new ConflictError(`${path} has appeared meanwhile.`);
      const { files, record } = payloadOf(plan, name);
      replaceFolder(path, files, scratch);
      saveInstallRecord(db, path, origin, record);
      const undo = replaces
        ? rollbackCommand(config, db, trackedSkillAt(path))
        : commandLine(config, ["skills", "remove", name]);
      return { name, path, undo };
    }),
  );
}

async function chooseOffers(
  offers: OfferedSkill[],
  request: InstallRequest,
  { choose }: InstallOptions,
): Promise<OfferedSkill[]> {
  if (!request.skills && (request.all || offers.length === 1)) return offers;
  const choices = offers.map(({ name, folder, manifest }) => ({ name, folder, description: manifest.description }));
  const wanted = request.skills ?? (await choose?.(choices));
  if (!wanted) throw new ChoiceNeededError(choices);
  return [...new Set(wanted.map((typed) => offerNamed(offers, typed)))];
}

function offerNamed(offers: OfferedSkill[], typed: string): OfferedSkill {
  const matches = (name = ""): boolean => foldName(name) === foldName(typed);
  const offer =
    offers.find(({ folder }) => folder === typed.replace(/\/$/, "")) ??
    offers.find(({ name }) => matches(name)) ??
    offers.find(({ manifest }) => matches(manifest.alias));
  if (offer) return offer;
  const names = offers.map(({ name }) => name);
  throw new UsageError(`The source has no skill ${typed}.${didYouMean(typed, names) || ` It has: ${someOf(names)}.`}`);
}
