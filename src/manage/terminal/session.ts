// Runs a terminal's conversation, with the terminal's own project folder and environment. The gateway does this for
// the terminals that connect to it. With no gateway, `nanobot agent` runs the same code itself.
import { basename, dirname } from "node:path";
import type { TurnEvent } from "../../agent/loop.ts";
import { terminalOrigin } from "../../assistant/access/terminal.ts";
import { openLiveAssistant, type SharedParts } from "../../assistant/app.ts";
import type { Assistant, Frontend } from "../../assistant/assistant.ts";
import { workFromText } from "../../assistant/commands/commands.ts";
import { becomeOwner, clearAbandonedWork } from "../../assistant/queue/owners.ts";
import { openQueue } from "../../assistant/queue/queue.ts";
import { presetOf } from "../../assistant/turn/context.ts";
import { readConfig, type Config } from "../../config/config.ts";
import { isProviderVariable } from "../../config/providers.ts";
import { maskedCopy, findSecrets, type Secrets } from "../../config/secrets.ts";
import { watchConfig } from "../../config/watch.ts";
import { carriesSecret } from "../../domain/chat-commands.ts";
import { text as textBlock, textOf } from "../../domain/messages.ts";
import type { Reply } from "../../domain/work.ts";
import { silentLogger, type Logger } from "../../lib/log.ts";
import { clipMiddle } from "../../lib/text/clip.ts";
import { asOnScreen } from "../../lib/text/printable.ts";
import {
  findMissingSetting,
  requireAccess,
  resolveModel,
  type ModelSpec,
  withDefaultModel,
} from "../../models/resolve.ts";
import { isInvocable } from "../../skills/invocation.ts";
import { entriesOf, type InboxEntry } from "../../store/inbox.ts";
import { totalsBy } from "../../store/requests.ts";
import { skillsLoadedSince } from "../../store/skill-loads.ts";
import type { TerminalRequest, TerminalSession, TerminalView } from "./types.ts";

const IDLE_RELOAD_MS = 2000;
const MAX_REASON_CHARS = 4000;
const MAX_FILE_BYTES = 50 * 2 ** 20;

/**
 * The config as the terminal sees it. If that lacks the model's key, the providers are the gateway's. A key is then
 * always sent to the address that came with it, and the terminal's commands get none of the gateway's other variables.
 */
export function terminalConfig({ options, env, model }: TerminalRequest, gatewayEnv?: NodeJS.ProcessEnv): Config {
  const config = withDefaultModel(readConfig(options, env), model);
  if (!gatewayEnv || hasModelAccess(config)) return config;
  const { providers, findings } = readConfig(options, gatewayEnv);
  const variables = [
    ...Object.entries(env).filter(([name]) => !isProviderVariable(name)),
    ...Object.entries(gatewayEnv).filter(([name]) => isProviderVariable(name)),
  ];
  return { ...config, providers, findings, env: Object.fromEntries(variables) };
}

function hasModelAccess(config: Config): boolean {
  try {
    return !findMissingSetting(config, resolveModel(config).endpoint);
  } catch {
    return false;
  }
}

/** `first` is what `load` gives at present. */
export async function openTerminalSession(
  request: TerminalRequest,
  { first, load }: { first: Config; load: () => Config },
  host: SharedParts,
  view: TerminalView,
): Promise<TerminalSession> {
  const { db } = host;
  const { conversation } = request;
  const openedAt = Date.now();
  const origin = terminalOrigin(db, conversation);
  const watch = watchConfig(first, request.options, load);
  let secrets = findSecrets(first);
  const log = teeLog(host.log, request.logs ? view : undefined, () => secrets);
  const assistant = await openLiveAssistant(first, watch, { ...host, log });
  assistant.configListeners.add(() => (secrets = assistant.secrets));
  const { owner, release } = await db
    .whenWritable(() => becomeOwner(assistant))
    .catch(async (error: unknown) => {
      await assistant.close();
      throw error;
    });

  const ownEntries = (): InboxEntry[] => entriesOf(db, conversation).filter((entry) => entry.owner === owner);
  let firstTurn: number | undefined;
  const frontend = terminalFrontend(assistant, view, (id) => {
    firstTurn ??= ownEntries().find((entry) => entry.id === id)?.turn;
  });
  const queue = openQueue(assistant, frontend, owner);
  const model = (): ModelSpec => resolveModel(assistant.config, presetOf(assistant.config, db, conversation));

  let toldProblem: string | undefined;
  function reloadConfig(): void {
    assistant.reload();
    const problem = watch.problem();
    if (problem && problem !== toldProblem) {
      queue.frontend.post(origin, { kind: "notice", text: `I keep the old settings. ${problem}` });
    }
    toldProblem = problem;
  }

  // An idle session too must let go of an MCP server that has left the config.
  const reloading = setInterval(assistant.reload, IDLE_RELOAD_MS).unref();

  const session: TerminalSession = {
    model: "",
    async send(text, options) {
      reloadConfig();
      const { config } = assistant;
      const work = workFromText(origin, carriesSecret(text) ? text : secrets.mask(text));
      if (work.kind === "message" && options?.needsModel) requireAccess(config, model().endpoint);
      await db.whenWritable(() => db.transaction(() => queue.submit(work)));
    },
    idle: () => queue.idle(),
    stop: async () => queue.stop(origin),
    async abort() {
      try {
        queue.stop(origin);
      } finally {
        await queue.close(0);
      }
    },
    isSavingMemory: async () => ownEntries().some(({ work }) => work.kind === "memory"),
    async skillNames() {
      assistant.reload();
      return (await assistant.skills(origin.audience)).all.filter(isInvocable).map(({ name }) => name);
    },
    async usage() {
      const paths = firstTurn === undefined ? [] : skillsLoadedSince(db, conversation, firstTurn);
      const totals = totalsBy(db, "conversation", openedAt).find(({ name }) => name === conversation);
      const { requests = 0, input = 0, output = 0, cacheRead = 0, cacheWrite = 0, dollars = 0 } = totals ?? {};
      return {
        skills: paths.toReversed().map((path) => basename(dirname(path))),
        usage: { requests, input, output, cacheRead, cacheWrite },
        costUsd: dollars,
        costEstimated: Boolean(totals?.estimated),
      };
    },
    async close() {
      clearInterval(reloading);
      await queue.close(0);
      await assistant.close();
      release();
      await db.whenWritable(() => clearAbandonedWork(assistant));
    },
  };
  try {
    return { ...session, model: model().id };
  } catch {
    // A command such as /help needs no model, and a message gets the reason as its answer.
    return session;
  }
}

/** `onEnd` is called while the turn's entry is still in the inbox. */
function terminalFrontend(assistant: Assistant, view: TerminalView, onEnd: (entry: number) => void): Frontend {
  return {
    post: (_origin, reply, closes) => view.post(withFileNamed(reply), closes),
    watch({ id }) {
      view.startTurn(id);
      let hasEnded = false;
      return {
        show: (event) => view.show(forView(event, assistant.secrets)),
        end() {
          if (hasEnded) return;
          hasEnded = true;
          view.endTurn();
          onEnd(id);
        },
      };
    },
    ask: async (_origin, question, signal, options) => (options?.staysOpen ? "absent" : view.ask(question, signal)),
    download: () => Promise.reject(new Error("the terminal has no attachments")),
    maxUploadBytes: () => MAX_FILE_BYTES,
  };
}

function withFileNamed({ file, ...reply }: Reply): Reply {
  return file ? { ...reply, text: `File: ${reply.text || file.name}`, format: "plain" } : reply;
}

/**
 * Of a stored message, a view needs only which tools it calls or answers, and why a call failed. Streamed text is
 * masked already.
 */
function forView(event: TurnEvent, secrets: Secrets): TurnEvent {
  if (event.type === "text") return event;
  if (event.type !== "message") return maskedCopy(event, secrets);
  const { message } = event;
  const reason = message.role === "tool" && message.failed && secrets.mask(asOnScreen(textOf(message)));
  const outline =
    message.role === "assistant"
      ? { ...message, content: message.content.filter(({ type }) => type === "call") }
      : { ...message, content: reason ? [textBlock(clipMiddle(reason, MAX_REASON_CHARS))] : [] };
  return { type: "message", message: maskedCopy(outline, secrets) };
}

/** The terminal's environment may hold secrets that the gateway's log does not know of. */
function teeLog(host: Logger, view: TerminalView | undefined, secrets: () => Secrets): Logger {
  if (host === silentLogger && !view) return host;
  const at =
    (level: keyof Logger): Logger["info"] =>
    (...line) => {
      const [fields, message] = maskedCopy(line, secrets());
      host[level](fields, message);
      view?.log(level, fields, message);
    };
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}
