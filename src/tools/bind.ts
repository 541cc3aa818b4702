// Turns a tool's definition into a tool for one turn, whose output has secrets masked and is limited in length.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Secrets } from "../config/secrets.ts";
import { text } from "../domain/messages.ts";
import { withinImageLimits } from "../domain/tokens.ts";
import type { Tool } from "../domain/tool.ts";
import { describeError } from "../lib/errors.ts";
import { clipMiddle } from "../lib/text/clip.ts";
import { writeBytes } from "../sandbox/files.ts";
import type { Policy } from "../sandbox/policy.ts";
import { explainFixedPaths } from "../skills/load.ts";
import { withOwnNames, type ToolContext, type ToolDefinition } from "./define.ts";

/** Output and errors are masked first and shortened afterwards, so that a cut cannot leave half a secret unmasked. */
export function bindTool(definition: ToolDefinition, context: ToolContext, secrets: Secrets): Tool {
  return {
    ...definition.spec,
    readOnly: definition.readOnly,
    async run(input, signal) {
      const named = withOwnNames(definition.spec, input);
      const output = await definition.run(named, context, signal).catch((error: unknown) => {
        const reason = describeError(error);
        throw new Error(capped(secrets.mask(reason + misplacedFilesHint(reason.slice(-2000), context)), context));
      });
      const content = [output].flat().map((part) => {
        if (typeof part === "string") return text(capped(secrets.mask(part), context));
        return part.type === "text" ? text(secrets.mask(part.text)) : part;
      });
      return withinImageLimits(content);
    },
  };
}

/** A skill's script may have looked for its own files where its author had them. */
function misplacedFilesHint(error: string, context: ToolContext): string {
  if (!error.includes("skills/")) return "";
  const named = context.skills.offered.filter(({ name }) => error.includes(`skills/${name}/`));
  return explainFixedPaths([...new Set([...named, ...context.loadedSkills()])], error);
}

/** Shortens a long output to its start and end, and saves all of it in a file that the model can page through. */
export function capped(output: string, { maxChars, policy }: Pick<ToolContext, "maxChars" | "policy">): string {
  if (output.length <= maxChars) return output;
  let where: string;
  try {
    where = `; ${saveOutput(policy, output)}`;
  } catch (error) {
    where = `, and could not be saved: ${describeError(error)}`;
  }
  return clipMiddle(output, maxChars - where.length - 50, where);
}

const SAVED_PATH = /read_file pages through all of it in (\/[^\n]*?\/tmp\/output\/[\da-f]{8}\.txt)/g;

/** Saves the output in the audience's temp folder, and returns the phrase that tells the model where it is. */
function saveOutput(policy: Policy, output: string): string {
  const path = writeBytes(policy, join(policy.tmp, "output", `${randomUUID().slice(0, 8)}.txt`), output);
  return `read_file pages through all of it in ${path}`;
}

/**
 * The files that `saveOutput` phrases name in a tool's result. Any text could imitate the phrase, so check each path.
 */
export function savedOutputsIn(result: string): string[] {
  return [...result.matchAll(SAVED_PATH)].flatMap(([, path]) => path ?? []);
}
