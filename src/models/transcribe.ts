import type { Config } from "../config/config.ts";
import { withDeadline } from "../deadline.ts";
import { createFetch } from "../net/fetch.ts";
import { isRecord } from "../text/keys.ts";
import { credentials, rootOf } from "./http.ts";
import { findEndpoint, requireAccess } from "./resolve.ts";

const DEADLINE_S = 120;

/** The words of a voice note, from an OpenAI-compatible endpoint. A recording goes nowhere unless the config says so. */
export async function transcribeVoice(
  config: Config,
  name: string,
  bytes: Uint8Array,
  signal: AbortSignal,
): Promise<string> {
  const { provider, model, language } = config.transcription;
  if (!provider) {
    throw new Error(
      'transcription is off. The owner can turn it on by setting transcription.provider, such as "openai" or "groq"',
    );
  }
  const endpoint = findEndpoint(config, provider);
  requireAccess(config, endpoint);

  const form = new FormData();
  // These services go by the file's ending, and know Telegram's .oga only as .ogg.
  form.set("file", new Blob([bytes]), name.replace(/\.(oga|opus)$/, ".ogg"));
  form.set("model", model ?? (endpoint.key === "groq" ? "whisper-large-v3" : "whisper-1"));
  if (language) form.set("language", language);
  return withDeadline(DEADLINE_S, signal, async (limited) => {
    const request = { method: "POST", headers: credentials(endpoint), body: form, signal: limited };
    const response = await createFetch({ proxy: endpoint.proxy })(`${rootOf(endpoint)}/audio/transcriptions`, request);
    const result: unknown = await response.json().catch(() => undefined);
    if (response.ok && isRecord(result) && typeof result.text === "string") return result.text.trim();
    const cause = isRecord(result) && isRecord(result.error) ? `: ${String(result.error.message)}` : "";
    throw new Error(`${endpoint.title} answered ${response.status}${cause}`);
  });
}
