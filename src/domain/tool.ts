import type { Content } from "./messages.ts";

/** What the model is told about a tool. */
export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema of an object. */
  parameters: Record<string, unknown>;
}

export interface Tool extends ToolSpec {
  /** Calls that only read may run together. */
  readOnly: boolean;
  /** Checks its input. Whatever it throws goes to the model as a failed result. */
  run(input: unknown, signal: AbortSignal): Promise<Content[]>;
}
