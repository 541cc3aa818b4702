// A tool as the model and the agent loop see it. tools/define.ts is how one is written.
import type { Content } from "./messages.ts";

/** What the model is told about a tool. */
export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema of an object. */
  parameters: Record<string, unknown>;
}

export interface Tool extends ToolSpec {
  /** Whether the tool changes nothing. Calls to such tools may run in parallel. */
  readOnly: boolean;
  /**
   * `input` comes from the model unchecked, so the tool must validate it. A thrown error goes to the model as a failed
   * result. The tool must end promptly once `signal` aborts.
   */
  run(input: unknown, signal: AbortSignal): Promise<Content[]>;
}

/** The end of what a running call has printed, masked and as plain text. It replaces the call's earlier one. */
export interface OutputEvent {
  type: "output";
  callId: string;
  text: string;
}

/** A change that a call has made to a file, masked. */
export interface DiffEvent {
  type: "diff";
  callId: string;
  path: string;
  /** The hunks of a unified diff: each line begins with `@@`, `+`, `-` or a space. */
  lines: string[];
  /** How many further lines the diff has. */
  omitted: number;
}
