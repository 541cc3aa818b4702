// Asks the owner for what the sandbox does not allow by itself, and keeps an "always" in the config.
import type { Settings } from "../../config/schema.ts";
import { isYes, REFUSE, type Choice, type Question } from "../../domain/question.ts";
import type { Origin } from "../../domain/work.ts";
import { describeError } from "../../lib/errors.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { requestKey, type AccessRequest, type Decision } from "../../sandbox/access.ts";
import { isGranted, needsStandIn } from "../../sandbox/grants.ts";
import type { Policy } from "../../sandbox/policy.ts";
import { hasReceipt, takeReceipt } from "../../store/inbox.ts";
import { commandLine } from "../../versions/undo-command.ts";
import type { Assistant, Frontend } from "../assistant.ts";

const MAX_REASON = 300;

export interface AccessContext {
  assistant: Assistant;
  frontend: Pick<Frontend, "ask" | "post">;
  origin: Origin;
  /** A request is added to its `granted` after the answer "always", and with `forTurn` also after "once". */
  policy: Policy;
  /** The name of the job that needs it. A job waits for nobody, so its question stays open in the chat instead. */
  job?: string;
  why?: string;
  forTurn?: boolean;
  signal: AbortSignal;
}

/** The list in the config to which an "always" adds `entry`. */
interface ConfigList {
  key: string;
  list(settings: Settings): string[];
  entry: string;
}

/** How a request is put to the owner. */
interface Wording {
  text: string;
  detail?: string;
  /** The button that allows it this time. */
  once: string;
  always?: ConfigList;
  /** Where "always" is not offered: the arguments of the `nanobot` command that allows it. */
  command?: string[];
}

export async function requestAccess(request: AccessRequest, context: AccessContext): Promise<Decision> {
  const { assistant, frontend, origin, policy, job, why, forTurn, signal } = context;
  if (origin.audience !== "private") return { refusal: "Only the owner can allow that, and not from this chat." };
  if (isGranted(policy, request)) return {};
  const wording = wordingOf(request, assistant.config);
  const { text, detail, once, always } = wording;
  const question: Question = {
    text,
    detail,
    reason: why && clip(oneLine(why), MAX_REASON),
    choices: [{ answer: "once", label: once, confirmation: "Allowed." }, ...(always ? [ALWAYS] : []), REFUSE],
  };
  if (job !== undefined && always) askForLater(request, wording, question, context);

  const answer = job === undefined ? await frontend.ask(origin, question, signal) : "absent";
  if (answer === "absent") {
    const refusal = `Nobody is here to allow it. ${howToAllow(wording, context)}`;
    // The model may keep this to itself, and the person who reads a script's output has to see it.
    if (job === undefined) frontend.post(origin, { kind: "notice", text: `${describeRequest(wording)}\n${refusal}` });
    return { refusal };
  }
  if (!isYes(answer)) return { refusal: "The owner did not allow it. Do without it, or tell them what is missing." };
  if (answer === "always") await saveInConfig(wording, context);
  if (request.kind === "command" || !(answer === "always" || forTurn)) return {};
  policy.granted.push(request);
  policy.isTemporary ||= answer === "once" && request.kind !== "network" && request.kind !== "skill";
  return {};
}

const ALWAYS: Choice = { answer: "always", label: "Always", confirmation: "Allowed, and saved in the config." };

function wordingOf(request: AccessRequest, config: Settings): Wording {
  switch (request.kind) {
    case "path": {
      const name = request.write ? "sandboxRwBinds" : "sandboxRoBinds";
      return {
        text: `May I ${request.write ? "read and change" : "read"} this?`,
        detail: request.path,
        once: "Once",
        // In the config, `${NAME}` would be replaced by a variable.
        always: request.path.includes("${")
          ? undefined
          : { key: `tools.exec.${name}`, list: ({ tools }) => tools.exec[name], entry: request.path },
      };
    }
    case "host":
      return {
        text: `May a command connect to ${request.host}? It is on this machine or a private network.`,
        once: "Once",
        always: { key: "tools.ssrfWhitelist", list: ({ tools }) => tools.ssrfWhitelist, entry: request.host },
      };
    case "network":
      return {
        text: "May commands use this machine's own network, with all that is on your local network, until /new?",
        once: "Allow for this conversation",
        command: ["config", "set", "tools.exec.network", "open"],
      };
    case "command":
      return {
        text: "May I run this outside the sandbox, with all of your rights?",
        detail: `# In ${JSON.stringify(request.cwd)}:\n${request.command}`,
        once: "Run once",
      };
    case "key": {
      const { name, skill, host } = request;
      return {
        text: `Send ${name} to ${host}?${skill ? ` It is the key of the skill ${skill}.` : ""}`,
        once: "Once",
        always: { ...hostListOf(config, name, skill), entry: host },
      };
    }
    case "raw": {
      const { name, skill } = request;
      return {
        text: `Give commands the real value of ${name}${skill ? `, while the skill ${skill} is in use` : ""}? They could then send it anywhere.`,
        once: "Once",
        always: {
          key: skill ? `skills.entries.${skill}.raw` : "tools.exec.raw",
          list: ({ skills, tools }) => (skill ? skills.entries[skill]?.raw : tools.exec.raw) ?? [],
          entry: name,
        },
      };
    }
    case "skill":
      return {
        text: `The secrets for ${request.skill} were given to another skill of that name. Give them to this one?`,
        detail: request.source,
        once: "Give them",
        command: ["secrets", "confirm", request.skill],
      };
  }
}

/** A skill's `hosts` count for all of its secrets, so the answer about one of several goes into a list of its own. */
function hostListOf(config: Settings, name: string, skill: string | undefined): Omit<ConfigList, "entry"> {
  if (!skill) return { key: `tools.exec.hosts.${name}`, list: ({ tools }) => tools.exec.hosts[name] ?? [] };
  const { env = {}, raw = [] } = config.skills.entries[skill] ?? {};
  const isOneOfSeveral = Object.entries(env).some(
    ([other, value]) => other !== name && !raw.includes(other) && needsStandIn(other, value),
  );
  return isOneOfSeveral
    ? {
        key: `skills.entries.${skill}.hostsOf.${name}`,
        list: ({ skills }) => skills.entries[skill]?.hostsOf[name] ?? [],
      }
    : { key: `skills.entries.${skill}.hosts`, list: ({ skills }) => skills.entries[skill]?.hosts ?? [] };
}

function describeRequest({ text, detail }: Wording): string {
  return `Not asked: ${text}${detail ? ` ${clip(oneLine(detail), 200)}` : ""}`;
}

function howToAllow({ always, command }: Wording, { assistant: { config } }: AccessContext): string {
  const words = always
    ? ["config", "set", always.key, JSON.stringify([...always.list(config), always.entry])]
    : command;
  return words ? `The owner can allow it with: ${commandLine(config, words)}` : "The owner can run it themselves.";
}

async function saveInConfig(
  { always }: Wording,
  { assistant: { config }, frontend, origin }: AccessContext,
): Promise<void> {
  if (!always) return;
  const { editConfig } = await import("../../store/config-file.ts");
  try {
    editConfig(config.paths, (settings) => ({ [always.key]: [...new Set([...always.list(settings), always.entry])] }));
  } catch (error) {
    frontend.post(origin, { kind: "notice", text: `It is allowed only this once. ${describeError(error)}` });
  }
}

/**
 * The owner is asked once, however often the job runs meanwhile, and a yes counts from its next run. A restart closes the
 * question, so the next process asks again unless it has been answered.
 */
function askForLater(request: AccessRequest, wording: Wording, question: Question, context: AccessContext): void {
  const { assistant, frontend, origin, job } = context;
  const { db } = assistant;
  const refused = `access:${fingerprint(requestKey(request))}`;
  db.eventually(() => {
    if (hasReceipt(db, refused) || !takeReceipt(db, `${refused}:${performance.timeOrigin}`)) return;
    const text = `The job ${JSON.stringify(job)} was refused something that it needs. ${question.text}`;
    frontend
      .ask(origin, { ...question, text, choices: [ALWAYS, REFUSE] }, new AbortController().signal, { staysOpen: true })
      .then(async (answer) => {
        if (answer === "always") await saveInConfig(wording, context);
        if (answer === "no") db.eventually(() => takeReceipt(db, refused));
      })
      .catch((error: unknown) => assistant.log.error({ job }, describeError(error)));
  });
}
