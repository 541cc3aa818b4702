// How a tool is written: `defineTool` takes a name, a description, zod parameters and a function to run.
import * as z from "zod";
import type { Content } from "../domain/messages.ts";
import type { Answer, Question } from "../domain/question.ts";
import type { Skill, SkillSet, Via } from "../domain/skill.ts";
import type { ToolSpec } from "../domain/tool.ts";
import type { Reply, Work } from "../domain/work.ts";
import { foldKey, isRecord } from "../lib/text/keys.ts";
import { didYouMean } from "../lib/text/suggest.ts";
import type { AccessRequest, Decision } from "../sandbox/access.ts";
import type { Contact } from "../sandbox/network/egress.ts";
import type { Policy } from "../sandbox/policy.ts";
import type { LoadOptions } from "../skills/load.ts";

/**
 * What a tool knows about the turn that calls it. Longer-lived things, such as the database, go to the tool's factory.
 */
export interface ToolContext {
  work: Work;
  policy: Policy;
  skills: SkillSet;
  /** The most text that a result may hold: `maxToolResultChars`, or less for a small context window. */
  maxChars: number;
  maxUploadBytes: number;
  /** Records the load, and returns what the model is to read. */
  loadSkill(skill: Skill, via: Via, form?: LoadOptions): Promise<string>;
  /** The skills whose instructions this conversation has been given, the latest first. */
  loadedSkills(): Skill[];
  /** Sends to the chat that the work came from. */
  post(reply: Reply): void;
  /**
   * Shows the user the next piece of a command's output while the call runs. It is masked and thinned out for you, and
   * the model does not see it. Only for a tool that is not `readOnly`, and only until its call returns.
   */
  showOutput?(chunk: string): void;
  /** Shows the user a diff of a file that the call has changed, on the same terms. */
  showChange?(path: string, before: string, after: string): Promise<void>;
  /** Queues more work, such as a subagent's task. */
  submit: (work: Work) => void;
  /** Asks the owner. In a job, a group or a guest's chat, the answer is `absent` at once. */
  ask(question: Question, signal: AbortSignal): Promise<Answer>;
  /** Asks the owner for what the sandbox does not allow. With `forTurn`, "once" holds for the rest of the turn. */
  requestAccess(
    request: AccessRequest,
    options: { signal: AbortSignal; why?: string; forTurn?: boolean },
  ): Promise<Decision>;
  /** Asks, once in a conversation, whether a loaded skill is to have the secrets of the one whose name it has taken. */
  confirmGrants(signal: AbortSignal): Promise<void>;
  /** Returns what stores the hosts that this command reaches. */
  contactRecorder(command: string): (contact: Contact) => void;
  /** Resolves when the turn is over, however it ends. */
  turnEnded: Promise<void>;
  /**
   * Asks the owner whether a command may run without a sandbox. "Allow for this conversation" does not cover a command
   * that `outlivesConversation`, such as a job's check.
   */
  approve(command: string, signal: AbortSignal, options?: { outlivesConversation?: boolean }): Promise<boolean>;
}

/** Strings are capped at `maxChars`. Blocks are passed on whole, for a tool that keeps to a limit of its own. */
export type ToolOutput = string | (string | Content)[];

export interface ToolDefinition {
  spec: ToolSpec;
  readOnly: boolean;
  run(input: unknown, context: ToolContext, signal: AbortSignal): Promise<ToolOutput>;
}

export function defineTool<Shape extends z.ZodRawShape>(tool: {
  name: string;
  description: string;
  parameters: Shape;
  readOnly?: boolean;
  run(input: z.output<z.ZodObject<Shape>>, context: ToolContext, signal: AbortSignal): ToolOutput | Promise<ToolOutput>;
}): ToolDefinition {
  const { name, description, readOnly = false } = tool;
  const schema = z.object(tool.parameters);
  const { $schema: _dialect, ...parameters } = z.toJSONSchema(schema, { io: "input", override: dropBounds });
  return {
    spec: { name, description, parameters },
    readOnly,
    async run(input, context, signal) {
      refuseUnknownArguments(name, input, Object.keys(tool.parameters));
      const parsed = schema.safeParse(normalizeInput(input, parameters.properties ?? {}), { jitless: true });
      if (parsed.success) return tool.run(parsed.data, context, signal);
      const faults = parsed.error.issues.map(({ path, message }) => `${path.join(".") || "arguments"}: ${message}`);
      throw new Error(`Invalid arguments for ${name}. ${faults.join("; ")}`);
    },
  };
}

/**
 * What other assistants call our tools' arguments. Their skills, and the models trained on them, use these names. Only
 * names that mean exactly the same belong here: `timeout_ms` is not `timeout`.
 */
const ARGUMENT_ALIASES: Record<string, Record<string, string[]>> = {
  exec: { command: ["cmd"], working_dir: ["workdir", "cwd"], background: ["run_in_background"], tty: ["pty"] },
  process: { id: ["session_id"], text: ["data"] },
  read_file: { path: ["file_path"] },
  write_file: { path: ["file_path"] },
  edit_file: { path: ["file_path"], old_text: ["old_string"], new_text: ["new_string"] },
  message: { content: ["message"] },
  skill: { name: ["skill", "source"] },
};

/** The same for the values of `action`. */
const ACTION_ALIASES: Record<string, Record<string, string[]>> = {
  process: { output: ["poll", "log"], write: ["submit"], stop: ["kill"] },
};

/**
 * A call's input with our own names in place of aliases and of other spellings, such as `workingDir`. `bindTool` calls
 * it, so that a wrapper round a tool sees the same arguments as the tool.
 */
export function withOwnNames({ name, parameters }: ToolSpec, input: unknown): unknown {
  if (!isRecord(input)) return input;
  const known = Object.keys(isRecord(parameters.properties) ? parameters.properties : {});
  const renamed = new Map<string, unknown>();
  for (const [key, value] of Object.entries(input)) {
    if (value === null) continue;
    const own = ownName(key, known, ARGUMENT_ALIASES[name]);
    if (renamed.has(own) && renamed.get(own) !== value) {
      throw new Error(`Not run: ${own} is given twice, under two names. Give it once, as ${own}.`);
    }
    renamed.set(own, value);
  }
  const [action, actions] = [renamed.get("action"), ACTION_ALIASES[name]];
  if (actions && typeof action === "string") renamed.set("action", ownName(action, Object.keys(actions), actions));
  return Object.fromEntries(renamed);
}

/** The known name that `given` stands for, or else `given` itself. */
function ownName(given: string, known: string[], aliases: Record<string, string[]> = {}): string {
  const isGiven = (name: string): boolean => foldKey(name) === foldKey(given);
  return known.find(isGiven) ?? known.find((name) => aliases[name]?.some(isGiven)) ?? given;
}

/** A call that ran without one of its arguments would do something else than the model believes it did. */
function refuseUnknownArguments(tool: string, input: unknown, known: string[]): void {
  if (!isRecord(input)) return;
  const unknown = Object.keys(input).filter((key) => input[key] !== null && !known.includes(key));
  const [first] = unknown;
  if (first === undefined) return;
  throw new Error(
    `Not run: ${tool} has no argument ${unknown.join(" or ")}.${didYouMean(first, known)} It takes: ${known.join(", ")}.`,
  );
}

/**
 * Removes bounds from the schema that the model sees: some providers reject them, and they cost tokens. zod still
 * checks them.
 */
function dropBounds({ jsonSchema }: { jsonSchema: Record<string, unknown> }): void {
  for (const keyword of [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "minLength",
    "maxLength",
    "maxItems",
    "propertyNames",
  ]) {
    delete jsonSchema[keyword];
  }
}

/** Models write null for an argument that they leave out, and small ones put numbers in quotes. */
function normalizeInput(input: unknown, properties: Record<string, boolean | { type?: unknown }>): unknown {
  if (typeof input !== "object" || input === null) return input;
  const given = Object.entries(input).filter(([, value]) => value !== null);
  return Object.fromEntries(
    given.map(([key, value]: [string, unknown]) => {
      const property = properties[key];
      const quoted = typeof value === "string" && typeof property === "object" && property.type !== "string";
      return [
        key,
        quoted && /^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$/.test(value) ? (JSON.parse(value) as unknown) : value,
      ];
    }),
  );
}
