import * as z from "zod";
import type { Content } from "../domain/messages.ts";
import type { Skill, SkillSet, Via } from "../domain/skill.ts";
import type { ToolSpec } from "../domain/tool.ts";
import type { Reply, Work } from "../domain/work.ts";
import type { Policy } from "../sandbox/policy.ts";
import type { LoadOptions } from "../skills/load.ts";

/** The turn that a tool is called in. What outlasts a turn, such as the store, a tool is given when it is made. */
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
  submit(work: Work): void;
  /** Asks the owner whether a command may run unconfined. Leave for one conversation covers nothing `outlivesConversation`. */
  approve(command: string, signal: AbortSignal, options?: { outlivesConversation?: boolean }): Promise<boolean>;
}

/** Strings are capped at `maxChars`. Blocks are passed on whole, for a tool that keeps to a limit of its own. */
export type Output = string | (string | Content)[];

export interface ToolDefinition {
  spec: ToolSpec;
  readOnly: boolean;
  run(input: unknown, context: ToolContext, signal: AbortSignal): Promise<Output>;
}

export function defineTool<Shape extends z.ZodRawShape>(tool: {
  name: string;
  description: string;
  parameters: Shape;
  readOnly?: boolean;
  run(input: z.output<z.ZodObject<Shape>>, context: ToolContext, signal: AbortSignal): Output | Promise<Output>;
}): ToolDefinition {
  const { name, description, readOnly = false } = tool;
  const schema = z.object(tool.parameters);
  const { $schema: _dialect, ...parameters } = z.toJSONSchema(schema, { io: "input", override: dropBounds });
  return {
    spec: { name, description, parameters },
    readOnly,
    async run(input, context, signal) {
      const parsed = schema.safeParse(tidy(input, parameters.properties ?? {}), { jitless: true });
      if (parsed.success) return tool.run(parsed.data, context, signal);
      const faults = parsed.error.issues.map(({ path, message }) => `${path.join(".") || "arguments"}: ${message}`);
      throw new Error(`Invalid arguments for ${name}. ${faults.join("; ")}`);
    },
  };
}

/** Providers reject some of these keywords, and each costs tokens in every request. The check still applies them. */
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
function tidy(input: unknown, properties: Record<string, boolean | { type?: unknown }>): unknown {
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
