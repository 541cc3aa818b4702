import type { Secrets } from "../config/secrets.ts";
import { text } from "../domain/messages.ts";
import { withinImageLimits } from "../domain/size.ts";
import type { Tool } from "../domain/tool.ts";
import { describeError } from "../lib/errors.ts";
import { clipMiddle } from "../lib/text/clip.ts";
import type { ToolContext, ToolDefinition } from "./define.ts";
import { saveOutput } from "./saved-output.ts";

/** A tool for one turn. Whatever it returns or throws is masked, and then capped, so that no cut splits a secret. */
export function bindTool(definition: ToolDefinition, scope: ToolContext, secrets: Secrets): Tool {
  return {
    ...definition.spec,
    readOnly: definition.readOnly,
    async run(input, signal) {
      const output = await definition.run(input, scope, signal).catch((error: unknown) => {
        throw new Error(capped(secrets.mask(describeError(error)), scope));
      });
      const content = [output].flat().map((part) => {
        if (typeof part === "string") return text(capped(secrets.mask(part), scope));
        return part.type === "text" ? text(secrets.mask(part.text)) : part;
      });
      return withinImageLimits(content);
    },
  };
}

/** Keeps the head and the tail, and the whole in a file that the model can page through. */
function capped(output: string, { maxChars, policy }: ToolContext): string {
  if (output.length <= maxChars) return output;
  let where: string;
  try {
    where = `; ${saveOutput(policy, output)}`;
  } catch (error) {
    where = `, and could not be saved: ${describeError(error)}`;
  }
  return clipMiddle(output, maxChars - where.length - 50, where);
}
