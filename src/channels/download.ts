import { describeError } from "../errors.ts";
import { type Fetch, readBody } from "../net/fetch.ts";
import { ChannelError } from "./channel.ts";

const DEADLINE_MS = 120_000;

/** A platform's file. No error names the URL, which may hold the token. */
export async function downloadFile(fetch: Fetch, url: string, maxBytes: number, signal: AbortSignal): Promise<Buffer> {
  const deadline = AbortSignal.timeout(DEADLINE_MS);
  try {
    const { ok, status, body, headers } = await fetch(url, { signal: AbortSignal.any([signal, deadline]) });
    const tooLarge = Number(headers.get("content-length")) > maxBytes;
    if (ok && !tooLarge) return await readBody(body, maxBytes);
    await body?.cancel();
    if (ok) throw new ChannelError("rejected", `The file is larger than the limit of ${maxBytes / 2 ** 20} MB.`);
    const fault = status >= 500 || status === 429 ? "transient" : "rejected";
    throw new ChannelError(fault, `The file could not be downloaded (HTTP ${status}).`);
  } catch (error) {
    if (error instanceof ChannelError) throw error;
    const cause = deadline.aborted ? "it took too long" : describeError(error);
    throw new ChannelError("transient", `The file could not be downloaded (${cause}).`);
  }
}
