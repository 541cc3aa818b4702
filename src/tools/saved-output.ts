// A tool's output that is too long for the model is saved whole in the audience's temp folder.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { writeBytes } from "../sandbox/files.ts";
import type { Policy } from "../sandbox/policy.ts";

const SAVED_PATH = /read_file pages through all of it in (\/[^\n]*?\/tmp\/output\/[\da-f]{8}\.txt)/g;

/** Saves the output, and returns the words that tell the model where it is. */
export function saveOutput(policy: Policy, output: string): string {
  const path = writeBytes(policy, join(policy.tmp, "output", `${randomUUID().slice(0, 8)}.txt`), output);
  return `read_file pages through all of it in ${path}`;
}

/** The files that those words name in a tool's result. Anyone could have written the words, so check each path. */
export function savedOutputsIn(result: string): string[] {
  return [...result.matchAll(SAVED_PATH)].flatMap(([, path]) => path ?? []);
}
