// The `spawn` tool, with which the model hands a task to a subagent.
import { randomUUID } from "node:crypto";
import * as z from "zod";
import { isBackground, type Work } from "../../domain/work.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import type { Database } from "../../store/database.ts";
import { entriesOf } from "../../store/inbox.ts";
import { defineTool, type ToolDefinition } from "../../tools/define.ts";

const MAX_TASKS = 4;

export function spawnTool(db: Database): ToolDefinition {
  return defineTool({
    name: "spawn",
    description:
      "Hand a long task to a subagent in the background. It sees nothing of this chat, and reports here when done.",
    parameters: { task: z.string().min(1), label: z.string().optional() },
    run({ task, label }, context) {
      const { origin } = context.work;
      // If a subagent's report could start another subagent, the chain could go on for ever without the user.
      if (isBackground(context.work) || context.work.kind === "report") {
        throw new Error("Only a user's message can start a subagent. Do the task yourself.");
      }
      if (entriesOf(db, origin.conversation).filter(({ work }) => work.kind === "task").length >= MAX_TASKS) {
        throw new Error(`${MAX_TASKS} subagents are at work for this chat already. Wait for one to report.`);
      }
      const name = clip(oneLine(label || task), 60);
      const work: Work = { kind: "task", origin, id: randomUUID().slice(0, 8), label: name, text: task };
      context.submit(work);
      return `Started "${name}". Its report will come as a new message: do not wait for it.`;
    },
  });
}
