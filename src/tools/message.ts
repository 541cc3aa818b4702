// The `message` tool, which sends files or an extra message to the chat during a turn.
import * as z from "zod";
import { withoutNoReply } from "../agent/quiet.ts";
import type { Secrets } from "../config/secrets.ts";
import { isBackground } from "../domain/work.ts";
import { defineTool, type ToolDefinition } from "./define.ts";
import { fileReply, MAX_FILES, takeNamedFiles } from "./outgoing-files.ts";

export function messageTool(secrets: Secrets): ToolDefinition {
  return defineTool({
    name: "message",
    description: "Send files, or an extra message, to this chat now. Not needed for your answer.",
    parameters: {
      content: z.string(),
      media: z.array(z.string()).max(MAX_FILES).optional().describe("Paths of files to send"),
    },
    run({ content, media = [] }, context) {
      if (!content.trim() && media.length === 0) throw new Error("There is nothing to send.");
      if (media.length > 0 && context.maxUploadBytes === 0) {
        throw new Error(
          "This chat takes no files, so nothing was sent. Give the content as text, or say where the file is.",
        );
      }
      // Every file is read before anything goes, so that a failure sends nothing.
      const files = media.map((given) => fileReply(context, secrets, given));
      const said = isBackground(context.work) ? withoutNoReply(content) : content;
      const named = takeNamedFiles(
        context,
        secrets,
        said,
        files.map(({ text: path }) => path),
      );
      const problem = named.replies.find(({ file }) => !file);
      if (problem) throw new Error(`${problem.text} Nor was the rest of the message.`);
      if (named.text.trim()) context.post({ kind: "message", text: named.text });
      for (const reply of [...files, ...named.replies]) context.post(reply);
      return said.trim() || files.length > 0 ? "Sent." : "Nothing was sent.";
    },
  });
}
