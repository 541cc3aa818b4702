// Receiving files.
import { ChannelError, type Attachment, type Channel } from "../domain/channel.ts";
import { withDeadline } from "../lib/deadline.ts";
import { describeError } from "../lib/errors.ts";
import { type Fetch, readBody } from "../lib/http/fetch.ts";
import { formatSize } from "../lib/text/format.ts";
import { retryBriefly } from "./retry.ts";

const DEADLINE_S = 120;

/** Downloads a file that came with a message. An error's message continues a sentence about that file. */
export async function downloadAttachment(
  { download, limits }: Channel,
  attachment: Attachment,
  signal: AbortSignal,
): Promise<Buffer> {
  if (!download) throw new Error("I cannot receive files here");
  const { downloadBytes = Infinity } = limits;
  if ((attachment.size ?? 0) > downloadBytes) {
    throw new Error(`it is larger than the ${formatSize(downloadBytes)} that I can receive here`);
  }
  return retryBriefly(() => download(attachment, signal), signal);
}

/** For a channel's `download`: fetches a file from its platform. No error names the URL, which may hold a secret. */
export function downloadFile(fetch: Fetch, url: string, maxBytes: number, signal: AbortSignal): Promise<Buffer> {
  async function get(limited: AbortSignal): Promise<Buffer> {
    const { ok, status, body, headers } = await fetch(url, { signal: limited });
    const tooLarge = Number(headers.get("content-length")) > maxBytes;
    if (ok && !tooLarge) return readBody(body, maxBytes);
    await body?.cancel();
    if (ok) throw new ChannelError("rejected", `The file is larger than the limit of ${maxBytes / 2 ** 20} MB.`);
    const fault = status >= 500 || status === 429 ? "transient" : "rejected";
    throw new ChannelError(fault, `The file could not be downloaded (HTTP ${status}).`);
  }

  return withDeadline(DEADLINE_S, signal, get).catch((error: unknown) => {
    if (error instanceof ChannelError) throw error;
    throw new ChannelError("transient", `The file could not be downloaded (${describeError(error)}).`);
  });
}
