// Imports OpenClaw's persona, memory, skills, settings and jobs. It only reads OpenClaw's files, replaces nothing that
// the user has edited here, and adds only what is new when it is run again.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { checkSettings, type Config } from "../../../config/config.ts";
import { isSecretName } from "../../../config/secret-values.ts";
import { findSecrets } from "../../../config/secrets.ts";
import { prepareWorkspace } from "../../../context/workspace.ts";
import { openStore } from "../../../store/open.ts";
import { emptyReport } from "../context.ts";
import type { ImportOptions } from "../import.ts";
import { importChannels } from "./channels.ts";
import type { OpenClawContext, OpenClawReport } from "./context.ts";
import { openHome, type OpenClawHome } from "./home.ts";
import { heartbeatTasksOf, importJobs } from "./jobs.ts";
import { importModels } from "./models.ts";
import { importOtherSettings } from "./settings.ts";
import { importSkills } from "./skills.ts";
import { importWorkspace } from "./workspace.ts";

/** `from` is OpenClaw's folder. With `dryRun`, pass the config of `onCopies`. */
export async function importFromOpenClaw(
  config: Config,
  options: ImportOptions & { from: string; dryRun: boolean },
): Promise<OpenClawReport> {
  const report: OpenClawReport = {
    ...emptyReport(options.from),
    files: [],
    skills: [],
    settings: [],
    keysWithoutHosts: [],
  };
  const leaveOut = (what: string, why: string): void => void report.left.push({ what, why });
  const home = await openHome(config, options.from, leaveOut);
  const theirs = maskFor(home);

  if (!options.dryRun) prepareWorkspace(config);
  const db = openStore(config);
  const context: OpenClawContext = {
    ...options,
    config,
    db,
    home,
    report,
    leaveOut,
    usernames: new Map(),
    mask: theirs,
  };
  try {
    // The order matters. A skill must not get a model's or a channel's key, and a job needs the people of its channel.
    await importModels(context);
    await importChannels(context, options.owner === true);
    await importOtherSettings(context);
    await importSkills(context);
    const ours = findSecrets(context.config);
    context.mask = (text) => ours.mask(theirs(text));
    await importWorkspace(context, heartbeatTasksOf(home));
    await importJobs(context);
  } finally {
    db.close();
  }
  for (const id of home.otherAgents) {
    leaveOut(`The agent ${id}`, `a config has one agent, and ${home.agent.id} was taken`);
  }
  if (["sessions", "agent/openclaw-agent.sqlite"].some((name) => existsSync(join(dirname(home.agent.folder), name)))) {
    leaveOut("Conversations", "chats start afresh here, with the memory and the notes");
  }
  return {
    ...report,
    settings: [...new Set(report.settings)],
    left: report.left.map(({ what, why }) => ({ what: context.mask(what), why: context.mask(why) })),
  };
}

/** Masks every secret of OpenClaw's, also those that are not imported. Its notes and jobs may quote any of them. */
function maskFor({ settings, variables, authProfiles, rows }: OpenClawHome): (text: string) => string {
  const found: [name: string, value: string][] = rows.secrets.map(({ name, value }) => [`${name}_SECRET`, value]);
  JSON.stringify([settings, variables, authProfiles], (name, value: unknown) => {
    const isCredential = isSecretName(name) || /^(key|access|refresh)$/.test(name);
    // The name of a variable is no secret.
    if (typeof value === "string" && isCredential && !/\$\{|^\$?[A-Z_]+$/.test(value)) found.push([name, value]);
    return value;
  });
  const entries = Object.fromEntries(found.map(([name, value], index) => [index, { env: { [name]: value } }]));
  return findSecrets({ ...checkSettings({ skills: { entries } }, {})[0], env: {} }).mask;
}
