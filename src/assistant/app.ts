// The one place that constructs the assistant's parts and connects them, again after each edit of the config.
import type { Config } from "../config/config.ts";
import { localServicePorts } from "../config/local-services.ts";
import { findSecrets } from "../config/secrets.ts";
import type { ConfigWatch } from "../config/watch.ts";
import { prepareWorkspace } from "../context/workspace.ts";
import type { SkillSet } from "../domain/skill.ts";
import { openLogger, type Logger, type LogLevel } from "../lib/log.ts";
import { openModels } from "../models/models.ts";
import { SandboxPool } from "../sandbox/pool.ts";
import { openShell } from "../sandbox/shell.ts";
import { openSkillLibrary } from "../skills/library.ts";
import { openSkillRanker } from "../skills/rank.ts";
import type { SkillWatcher } from "../skills/watcher.ts";
import type { Database } from "../store/database.ts";
import { openStore } from "../store/open.ts";
import type { ToolDefinition } from "../tools/define.ts";
import { execTool } from "../tools/exec.ts";
import { listDirTool } from "../tools/list-dir.ts";
import { openMcp } from "../tools/mcp/mcp.ts";
import { ServerPool } from "../tools/mcp/pool.ts";
import { mcpTool } from "../tools/mcp/tool.ts";
import { messageTool } from "../tools/message.ts";
import { processTool } from "../tools/process.ts";
import { readFileTool } from "../tools/read-file.ts";
import { recallTool } from "../tools/recall/tool.ts";
import { requestAccessTool } from "../tools/request-access.ts";
import { skillTool } from "../tools/skill.ts";
import { webTools } from "../tools/web/tools.ts";
import { editFileTool, writeFileTool } from "../tools/write-file.ts";
import type { SkillListener, Assistant } from "./assistant.ts";
import { trackVersions } from "./changes/watch.ts";
import { manageNothing, type Manage } from "./operations.ts";
import { cronTool } from "./schedule/cron-tool.ts";
import { spawnTool } from "./schedule/spawn-tool.ts";

/** What outlasts an edit of the config. A terminal whose turns run in the gateway shares these with it. */
export interface SharedParts {
  db: Database;
  servers: ServerPool;
  log: Logger;
  manage: Manage;
  /** Only a program that runs for long has one. */
  skillWatcher?: SkillWatcher;
}

/** An assistant that keeps this one config, for a command that is soon over. */
export async function openAssistant(
  config: Config,
  level: LogLevel = "silent",
  db: Database = openStore(config),
  manage: Manage = manageNothing,
): Promise<Assistant> {
  const log = await openLogger(level, findSecrets(config).mask);
  const assistant = assemble(
    config,
    { db, log, servers: new ServerPool(), manage },
    new Set(),
    new SandboxPool(db, config),
  );
  await requireEnforceable(assistant);
  return assistant;
}

export async function closeAssistant(assistant: Assistant): Promise<void> {
  await releaseAssistant(assistant);
  assistant.db.close();
}

/** Closes all but the database, for an assistant that was opened on somebody else's. */
export async function releaseAssistant(assistant: Assistant): Promise<void> {
  await Promise.all([closeParts(assistant), assistant.shell.sandboxes.close()]);
}

async function closeParts({ mcp, meaning }: Assistant): Promise<void> {
  await Promise.all([mcp.close(), meaning?.then(({ close }) => close())]);
}

/** Embeds what is new, without keeping anyone waiting. */
function indexInBackground({ meaning }: Assistant, skills?: SkillSet): void {
  void meaning?.then(({ index }) => index(skills?.offered));
}

export interface LiveAssistant extends Assistant {
  /** Called after an edit has taken effect. */
  configListeners: Set<(previous: Config) => void>;
  /** Closes its MCP servers and its sandboxes. The database stays open. */
  close(): Promise<void>;
}

/** An assistant that is built again from each new config that `watch` finds. */
export async function openLiveAssistant(
  first: Config,
  watch: ConfigWatch,
  shared: SharedParts,
): Promise<LiveAssistant> {
  const skillListeners = new Set<SkillListener>();
  const sandboxes = new SandboxPool(shared.db, first);
  let latest = assemble(first, shared, skillListeners, sandboxes);
  /** The snapshots that are still open, each with how many turns use it. */
  const users = new Map([[latest, 0]]);
  const closing = new Set<Promise<unknown>>();

  function closeIfUnused(snapshot: Assistant): void {
    if (snapshot === latest || users.get(snapshot) !== 0) return;
    users.delete(snapshot);
    const closed: Promise<unknown> = Promise.allSettled([closeParts(snapshot)]).then(() => closing.delete(closed));
    closing.add(closed);
  }

  function adopt(config: Config): void {
    const previous = latest;
    latest = assemble(config, shared, skillListeners, sandboxes);
    users.set(latest, 0);
    Object.assign(live, latest, liveMethods);
    closeIfUnused(previous);
    indexInBackground(latest);
  }

  const liveMethods: Pick<Assistant, "reload" | "withSnapshot"> = {
    reload() {
      const previous = latest.config;
      if (!watch.check(adopt)) return;
      for (const listener of live.configListeners) listener(previous);
    },
    async withSnapshot(work) {
      live.reload();
      const snapshot = latest;
      const count = (change: number): unknown => users.set(snapshot, (users.get(snapshot) ?? 0) + change);
      count(+1);
      try {
        return await work(snapshot);
      } finally {
        count(-1);
        indexInBackground(latest);
        closeIfUnused(snapshot);
      }
    },
  };
  const live: LiveAssistant = {
    ...latest,
    ...liveMethods,
    configListeners: new Set(),
    async close() {
      await Promise.all([sandboxes.close(), ...closing, ...[...users.keys()].map(closeParts)]);
    },
  };
  await requireEnforceable(live).catch(async (error: unknown) => {
    await live.close();
    throw error;
  });
  indexInBackground(latest);
  return live;
}

/** A restriction that cannot be enforced stops the start. Otherwise the search for a sandbox waits for a command. */
async function requireEnforceable({ config, shell }: Assistant): Promise<void> {
  if (config.tools.exec.enable && !config.tools.exec.network) await shell.confinement();
}

function assemble(
  config: Config,
  { db, log, servers, manage, skillWatcher }: SharedParts,
  skillListeners: Set<SkillListener>,
  sandboxes: SandboxPool,
): Assistant {
  prepareWorkspace(config);
  sandboxes.follow(config, () => localServicePorts(config));
  const secrets = findSecrets(config);
  const meaning = config.embeddings.provider
    ? import("../models/embeddings/meaning.ts").then(({ openMeaning }) => openMeaning(config, db, secrets, log))
    : undefined;
  const assistant: Assistant = {
    config,
    secrets,
    log,
    db,
    skills: openSkillLibrary(config, secrets, db, skillWatcher),
    // These two use `this`, so that they also work in a copy that has some parts replaced, as skill tests make.
    withSnapshot(work) {
      return work(this);
    },
    async refreshSkills(audience) {
      const skills = await this.skills(audience);
      await versions.keepChanged(skills);
      for (const listener of skillListeners) listener(skills, audience);
      indexInBackground(this, skills);
      return skills;
    },
    skillListeners,
    ranker: openSkillRanker(db, meaning && (async (...query) => (await meaning).compareSkills(...query))),
    meaning,
    models: openModels(config, db),
    shell: openShell(config, secrets, db, sandboxes),
    mcp: openMcp(config, log, servers),
    tools: [],
    manage,
    reload() {},
  };
  const versions = trackVersions(assistant);
  assistant.tools = toolsFor(assistant).map(versions.track);
  return assistant;
}

/** The model's tools, in the order in which the prompt lists them. */
function toolsFor({ config, secrets, db, shell, mcp, ranker, meaning, manage }: Assistant): ToolDefinition[] {
  const when = (offered: boolean, ...tools: ToolDefinition[]): ToolDefinition[] => (offered ? tools : []);
  return [
    ...when(
      config.tools.file.enable,
      readFileTool(db, secrets),
      writeFileTool(db, secrets),
      editFileTool(db, secrets),
      listDirTool(),
    ),
    ...when(
      config.tools.exec.enable,
      execTool(config, shell),
      processTool(shell),
      requestAccessTool(config, secrets, shell),
    ),
    skillTool(ranker, async (...call) =>
      (await import("./commands/skill-actions.ts")).manageForModel({ config, db, manage }, ...call),
    ),
    ...webTools(config),
    messageTool(secrets),
    cronTool({ config, db, manage }),
    spawnTool(db),
    recallTool(db, secrets, meaning),
    ...when(Object.keys(config.tools.mcpServers).length > 0, mcpTool(mcp)),
  ];
}
