// How a tool is written: `defineTool` takes a name, a description, zod parameters and a function to run.
import * as z from "zod";
import type { Content } from "../domain/messages.ts";
import type { Skill, SkillSet, Via } from "../domain/skill.ts";
import type { ToolSpec } from "../domain/tool.ts";
import type { Reply, Work } from "../domain/work.ts";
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
  /** The skills whose instructions this conversation has been given. */
  loadedSkills(): Skill[];
  /** Sends to the chat that the work came from. */
  post(reply: Reply): void;
  /** Queues more work, such as a subagent's task. */
  submit(work: Work): void;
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
      const parsed = schema.safeParse(normalizeInput(input, parameters.properties ?? {}), { jitless: true });
      if (parsed.success) return tool.run(parsed.data, context, signal);
      const faults = parsed.error.issues.map(({ path, message }) => `${path.join(".") || "arguments"}: ${message}`);
      throw new Error(`Invalid arguments for ${name}. ${faults.join("; ")}`);
    },
  };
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
