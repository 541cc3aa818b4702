// The `message` tool, which sends files or an extra message to the chat during a turn.
import { basename } from "node:path";
import * as z from "zod";
import { withoutNoReply } from "../agent/quiet.ts";
import type { Secrets } from "../config/secrets.ts";
import { isBackground } from "../domain/work.ts";
import { unicodeEncodingOf } from "../lib/text/decode.ts";
import { decodeExactly, unicodeCodec } from "../lib/text/encodings.ts";
import { readResolved } from "../sandbox/files.ts";
import { defineTool, type ToolDefinition } from "./define.ts";
import { resolveToolPath } from "./paths.ts";

const MAX_FILES = 10;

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
      const files = media.map((given) => {
        const path = resolveToolPath(context, given, "read");
        const bytes = readResolved(path, context.maxUploadBytes);
        return {
          path,
          name: basename(path),
          bytes: maskedFile(bytes, secrets),
        };
      });
      const said = isBackground(context.work) ? withoutNoReply(content) : content;
      if (said.trim()) context.post({ kind: "message", text: said });
      for (const { path, ...file } of files) context.post({ kind: "message", text: path, file });
      return said.trim() || files.length > 0 ? "Sent." : "Nothing was sent.";
    },
  });
}

/** A text file is masked in whatever encoding it has. A binary file stays as it is, since a change would damage it. */
function maskedFile(bytes: Buffer, secrets: Secrets): Buffer {
  const codec = unicodeCodec(unicodeEncodingOf(bytes));
  const text = decodeExactly(codec, bytes);
  if (text !== undefined) return codec.encode(secrets.mask(text));
  // The older encodings write a key's ASCII characters as UTF-8 does.
  return bytes.includes(0) ? bytes : secrets.maskBytes(bytes);
}
