// The checks behind `nanobot status`. They change no setting, and send no request unless asked to.
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { describeSpend } from "../../assistant/commands/reports.ts";
import { channelChoices } from "../../channels/registry.ts";
import { enabledChannels } from "../../config/channels.ts";
import { commandFor, type Config } from "../../config/config.ts";
import { describeExpiry } from "../../config/mcp-logins.ts";
import { proxySettings } from "../../config/proxies.ts";
import { pythonKey } from "../../config/python-keys.ts";
import { findSecrets } from "../../config/secrets.ts";
import { previewPrompt } from "../../context/preview.ts";
import { withDeadline } from "../../lib/deadline.ts";
import { describeError } from "../../lib/errors.ts";
import { describeProxy, exemptions, proxyVariable, requireProxy } from "../../lib/http/proxy.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { counted } from "../../lib/text/format.ts";
import { localTime } from "../../lib/text/time.ts";
import { explainEstimate, overBudget } from "../../models/budget.ts";
import { checkModel, retirement } from "../../models/check.ts";
import { currentSpec, knownModel, knownSpec, rememberFacts } from "../../models/limits.ts";
import { priceOf } from "../../models/prices.ts";
import { requireAccess, resolveModel } from "../../models/resolve.ts";
import { transcriptionModel } from "../../models/transcribe.ts";
import { describeConfinement, openShell } from "../../sandbox/shell.ts";
import { openSkillLibrary } from "../../skills/library.ts";
import { IN_MEMORY, openDatabase, type Database } from "../../store/database.ts";
import { listJobs } from "../../store/jobs.ts";
import { countMessagesToEmbed, embeddingsProblem } from "../../store/vectors.ts";
import { pendingImport } from "../import/sources.ts";
import { listServers } from "../mcp.ts";
import { examineCallers } from "./callers.ts";
import { examineChannels, type GatewayState, gatewayState } from "./channels.ts";
import { error, examine, warning, type StatusFinding, type Problem } from "./finding.ts";

/** The most skills or jobs that one check names, so that the report fits on one screen. */
const MAX_NAMED = 3;

/** With `live`, each key and token is tried. With no `stored`, what only the database knows is left out. */
export async function examineAll(
  config: Config,
  stored: Database | undefined,
  live: boolean,
): Promise<StatusFinding[]> {
  const db = stored ?? openDatabase(IN_MEMORY);
  const gateway = await gatewayState(config);
  return Promise.all([
    examine("config", (problems) => configCheck(config, db, problems)),
    examine("model", (problems) => modelCheck(config, db, live, problems)),
    ...(config.transcription.provider ? [examine("voice", (problems) => voiceCheck(config, db, live, problems))] : []),
    ...((config.embeddings.provider ?? config.embeddings.model)
      ? [examine("embeddings", (problems) => embeddingsCheck(config, db, live, problems))]
      : []),
    ...examineProxies(config),
    examine("sandbox", (problems) => sandboxCheck(config, db, problems)),
    ...examineChannels(config, stored, gateway, live),
    examine("workspace", () => workspaceCheck(config)),
    examine("skills", (problems) => skillsCheck(config, db, problems)),
    ...(Object.keys(config.tools.mcpServers).length > 0
      ? [examine("mcp", (problems) => mcpCheck(config, problems))]
      : []),
    ...(stored
      ? [
          examine("jobs", (problems) => jobsCheck(config, db, gateway, problems)),
          ...examineCallers(config, db, gateway),
        ]
      : []),
    examine("gateway", (problems) => gatewayCheck(config, gateway, problems)),
    ...(stored ? [examine("spent", (problems) => spendCheck(config, db, problems))] : []),
  ]);
}

function configCheck(config: Config, db: Database, problems: Problem[]): string {
  const { warnings, unsupported } = config.findings;
  const file = config.paths.config;
  const mode = statSync(file, { throwIfNoEntry: false })?.mode;
  // Find the keys that name a whole channel, and not one of its settings. `pythonKey` says "idle" for `{enabled:
  // false}` only there.
  const channels = unsupported.filter(
    (key) => key.startsWith("channels.") && pythonKey(key, { enabled: false }) === "idle",
  );
  const idle = unsupported.filter((key) => !channels.includes(key));
  const notes = [
    ...warnings,
    ...channels.map((key) => `${key} is not supported, so the bot will not answer there. Use ${channelChoices()}.`),
    idle.length > 0 && `These settings of Python nanobot have no effect here, and can go: ${idle.join(", ")}.`,
    mode !== undefined && (mode & 0o066) !== 0 && `Other users can read or change the config. Run: chmod 600 ${file}`,
    pendingImport(config, db),
  ];
  problems.push(...notes.flatMap((note) => (note ? warning(note) : [])));
  return mode === undefined ? `defaults, since there is no ${file}` : file;
}

function mcpCheck(config: Config, problems: Problem[]): string {
  const servers = listServers(config).filter(({ enabled }) => enabled);
  for (const { name, login } of servers) if (login === "expired") problems.push(warning(describeExpiry(config, name)));
  return counted(servers.length, "server");
}

async function modelCheck(config: Config, db: Database, live: boolean, problems: Problem[]): Promise<string> {
  const { fallbackModels, backgroundModel } = config.agents.defaults;
  const others = [...fallbackModels, ...(backgroundModel ? [backgroundModel] : [])];
  resolveModel(config);
  for (const choice of [undefined, ...others]) {
    const fault = (cause: unknown): Problem =>
      choice ? warning(`${typeof choice === "string" ? choice : choice.model}: ${describeError(cause)}`) : error(cause);
    try {
      const configured = resolveModel(config, choice);
      if ((await priceOf(db, configured)).estimated) problems.push(warning(explainEstimate([configured.id])));
      try {
        requireAccess(config, configured.endpoint);
        if (live) rememberFacts(db, configured, await checkModel(config, configured));
      } finally {
        const retired = retirement(knownSpec(db, configured), Date.now());
        if (retired) problems.push(retired.isPast ? fault(retired.message) : warning(retired.message));
      }
    } catch (cause) {
      problems.push(fault(cause));
    }
  }
  const works = !problems.some(({ level }) => level === "error");
  const { id, contextWindow, facts } = knownModel(config, db);
  return [id, facts.contextWindow && `window of ${contextWindow} tokens`, live && works && "checked"]
    .filter(Boolean)
    .join(", ");
}

async function voiceCheck(config: Config, db: Database, live: boolean, problems: Problem[]): Promise<string> {
  const spec = transcriptionModel(config);
  if (!spec) return "off";
  requireAccess(config, spec.endpoint);
  const known = live ? await currentSpec(db, spec, new AbortController().signal) : knownSpec(db, spec);
  const retired = retirement(known, Date.now());
  if (retired) problems.push((retired.isPast ? error : warning)(retired.message));
  return spec.id;
}

async function embeddingsCheck(config: Config, db: Database, live: boolean, problems: Problem[]): Promise<string> {
  const { embed, embeddingModel } = await import("../../models/embeddings/client.ts");
  const { id } = embeddingModel(config);
  if (live) {
    await withDeadline(30, new AbortController().signal, (signal) => embed({ config, db }, ["hello"], false, signal));
  }
  const problem = live ? undefined : embeddingsProblem(db);
  if (problem) problems.push(warning(`The last request failed, so searches went by words. ${problem}`));
  const waiting = countMessagesToEmbed(db);
  return waiting > 0 ? `${id}, ${counted(waiting, "message")} still to index` : id;
}

async function sandboxCheck(config: Config, db: Database, problems: Problem[]): Promise<string> {
  const { enable, sandbox } = config.tools.exec;
  if (!enable) return "not needed: tools.exec.enable is false";
  const confinement = await openShell(config, findSecrets(config), db).confinement();
  if (confinement === "off") {
    problems.push(warning('Commands can reach all that you can. Set tools.exec.sandbox to "auto".'));
  }
  if (confinement === "ask" && sandbox === "auto") {
    problems.push(warning("No sandbox works on this machine. Install bubblewrap."));
  }
  return describeConfinement(confinement);
}

function workspaceCheck({ paths: { workspace } }: Config): string {
  if (!existsSync(workspace)) return `${workspace}, made on first use`;
  try {
    accessSync(`${workspace}/.`, constants.W_OK);
    return workspace;
  } catch {
    throw new Error(`${workspace} is not a writable folder. Make it one, or choose another with --workspace.`);
  }
}

async function skillsCheck(config: Config, db: Database, problems: Problem[]): Promise<string> {
  const skills = await openSkillLibrary(config, findSecrets(config), db)("private");
  const prompt = previewPrompt({ config, db }, skills);
  const broken = skills.all
    .filter(({ status, source }) => status === "invalid" || (status === "unavailable" && source !== "builtin"))
    .map(({ name, status, reasons }) => `${name} is ${status}: ${clip(reasons.join("; "), 200)}`);
  const notes = [
    ...firstFew(broken, commandFor(config, "skills doctor")),
    ...skills.warnings,
    ...prompt.warnings,
    prompt.summary.shortfall,
  ];
  problems.push(...notes.flatMap((note) => (note ? warning(note) : [])));

  const counts = new Map([["ready", 0]]);
  for (const { status } of skills.all) counts.set(status, (counts.get(status) ?? 0) + 1);
  return [...counts].map(([status, count]) => `${count} ${status}`).join(", ");
}

function firstFew(lines: string[], command: string): string[] {
  const more = lines.length - MAX_NAMED;
  return more > 0 ? [...lines.slice(0, MAX_NAMED), `And ${more} more. Run: ${command}`] : lines;
}

function jobsCheck(config: Config, db: Database, { running }: GatewayState, problems: Problem[]): string {
  const jobs = listJobs(db);
  const failing = jobs
    .filter(({ last }) => last?.status === "failed")
    .map(({ id, name, paused, last }) => {
      const fix = commandFor(config, `cron ${paused ? "enable" : "run"} ${id}`);
      return `"${name}" failed: ${clip(oneLine(last?.result ?? ""), 120)} Once that is mended, run: ${fix}`;
    });
  problems.push(...firstFew(failing, commandFor(config, "cron list")).map(warning));
  const next = jobs[0]?.dueAt;
  if (next !== undefined && !running) {
    problems.push(warning(`Jobs run only in the gateway. Run: ${commandFor(config, "gateway")}`));
  }
  const paused = jobs.filter((job) => job.paused).length;
  const parts = [
    `${jobs.length - paused} scheduled`,
    paused > 0 && `${paused} paused`,
    next !== undefined && `next at ${localTime(next)}`,
  ];
  return jobs.length > 0 ? parts.filter(Boolean).join(", ") : "none";
}

function gatewayCheck(config: Config, state: GatewayState, problems: Problem[]): string {
  const { running, health, unreachable, configProblem } = state;
  if (unreachable) problems.push(warning(unreachable));
  if (configProblem) problems.push(error(`It keeps its old settings. ${configProblem}`));
  if (running) return health ? `running, ${health.status === "ok" ? "healthy" : "degraded"}` : "running";
  if (enabledChannels(config).length > 0) {
    problems.push(warning(`The bot answers in chat apps only while it runs. Run: ${commandFor(config, "gateway")}`));
  }
  return "not running";
}

function spendCheck(config: Config, db: Database, problems: Problem[]): string {
  const refusal = overBudget(config, db, false);
  if (refusal) problems.push(error(refusal));
  return `${describeSpend(config, db)} today`;
}

/** The line of `status` that names each proxy and what sets it. Without a proxy there is no line. */
function examineProxies(config: Config): Promise<StatusFinding>[] {
  const variables = [proxyVariable("https", config.env), proxyVariable("http", config.env)].filter((set) => !!set);
  const sources = new Map([...variables.map(({ name, value }) => [name, value] as const), ...proxySettings(config)]);
  if (sources.size === 0) return [];

  function summarise(): string {
    const sourcesOf = new Map<string, string[]>();
    for (const [source, address] of sources) {
      const proxy = describeProxy(requireProxy(source, address));
      sourcesOf.set(proxy, [...(sourcesOf.get(proxy) ?? []), source]);
    }
    const parts = [...sourcesOf].map(([proxy, names]) => `${proxy} (${names.join(", ")})`);
    const exempt = variables.length > 0 ? exemptions(config.env) : [];
    return [...parts, ...(exempt.length > 0 ? [`NO_PROXY: ${exempt.join(", ")}`] : [])].join("; ");
  }
  return [examine("proxy", summarise)];
}
