// Turns a file that came with a message into what the model is shown of it.
import { systemNote } from "../../context/user-turn.ts";
import { isApi } from "../../domain/callers.ts";
import type { Attachment } from "../../domain/channel.ts";
import { text, type Content } from "../../domain/messages.ts";
import type { Origin } from "../../domain/work.ts";
import { describeError } from "../../lib/errors.ts";
import { withoutFullStop } from "../../lib/text/clip.ts";
import { formatSize } from "../../lib/text/format.ts";
import type { Policy } from "../../sandbox/policy.ts";
import { isImage, prepareImage } from "../../tools/documents/documents.ts";
import type { Assistant, Frontend } from "../assistant.ts";
import { saveDownload } from "./downloads.ts";

export interface Received {
  content: Content[];
  /** What to tell the sender. */
  problem?: string;
  /** Nothing of it arrived. */
  lost?: true;
}

/** Turns an attachment into what the model reads. A failure is a note, so that the caption is still answered. */
export async function receiveAttachment(
  { config, db }: Assistant,
  policy: Policy,
  { address, byOwner, conversation }: Origin,
  attachment: Attachment,
  frontend: Pick<Frontend, "download">,
  signal: AbortSignal,
): Promise<Received> {
  const name = safeName(attachment.name);
  try {
    const bytes = await frontend.download(address, attachment, signal);
    if (attachment.kind === "voice") {
      const { transcribeVoice } = await import("../../models/transcribe.ts");
      const words = await transcribeVoice(
        config,
        db,
        { name, bytes, account: { conversation, byGuest: !byOwner } },
        signal,
      );
      if (!words) throw new Error("no words could be made out");
      return { content: [systemNote("A voice note, transcribed:"), text(words)] };
    }
    const path = saveDownload({ config, db }, policy, name, bytes, { mayRepeat: isApi(address) });
    const saved = `Attached and saved (${formatSize(bytes.length)}): ${path}`;
    if (!isImage(bytes)) return { content: [systemNote(saved)] };
    const prepared = await prepareImage(bytes, signal);
    if ("image" in prepared) {
      return { content: [systemNote([saved, prepared.note ?? []].flat().join("\n")), prepared.image] };
    }
    return {
      content: [systemNote(`${saved}\nIt cannot be shown to you: ${prepared.problem}`)],
      problem: `I cannot look at \`${name}\`: ${prepared.problem}.`,
    };
  } catch (error) {
    signal.throwIfAborted();
    const what = attachment.kind === "voice" ? "use the voice note" : `get \`${name}\``;
    const problem = `I could not ${what}: ${withoutFullStop(describeError(error))}.`;
    return {
      content: [systemNote(`An attachment is missing, and the user has been told: ${problem}`)],
      problem,
      lost: true,
    };
  }
}

/** Letters, digits and a few marks, with the ending kept: nothing that a path or a shell would read. */
function safeName(name: string): string {
  const plain = (name.split(/[/\\]/).at(-1) ?? "").replace(/[^\p{L}\p{N}\p{M}._-]+/gu, "_").replace(/\.{2,}/g, ".");
  return Array.from(plain).slice(-60).join("").replace(/^\./, "") || "file";
}
