// Voice notes to text, through an OpenAI-compatible service. A recording goes nowhere unless the config says so.
import type { Config } from "../config/config.ts";
import { withDeadline } from "../lib/deadline.ts";
import { createFetch } from "../lib/http/fetch.ts";
import { isRecord } from "../lib/text/keys.ts";
import type { Database } from "../store/database.ts";
import { recordRequest, type Account } from "../store/requests.ts";
import { overBudget } from "./budget.ts";
import { headersFor, isAbsent, isOwnServer, jsonOrText, readFailure, rootOf, serverOf } from "./http.ts";
import { CAUTIOUS_PRICE, costOf, priceOf } from "./prices.ts";
import { findEndpoint, requireAccess, resolveModel, type ModelSpec } from "./resolve.ts";

const DEADLINE_S = 120;
/**
 * A low estimate of a voice note's bit rate, so that a duration worked out from the size is too long rather than too
 * short.
 */
const BYTES_A_SECOND = 2000;

/** The providers that are known to transcribe, each with its usual model. */
export const TRANSCRIBERS: Record<string, string> = {
  openai: "gpt-transcribe",
  groq: "whisper-large-v3",
  mistral: "voxtral-mini-latest",
};

export interface VoiceNote {
  name: string;
  bytes: Uint8Array;
  /** Whom the cost is charged to. */
  account: Account;
}

/** Undefined while transcription is off. */
export function transcriptionModel(config: Config): ModelSpec | undefined {
  const { provider, model } = config.transcription;
  if (!provider) return undefined;
  const endpoint = findEndpoint(config, provider);
  // Servers that imitate OpenAI answer to its older model's name.
  return resolveModel(config, { provider, model: model ?? TRANSCRIBERS[endpoint.key] ?? "whisper-1" });
}

export async function transcribeVoice(
  config: Config,
  db: Database,
  note: VoiceNote,
  signal: AbortSignal,
): Promise<string> {
  const spec = transcriptionModel(config);
  if (!spec) {
    throw new Error(
      "transcription is off. The owner can turn it on with `/config set transcription.provider openai`, or groq or mistral",
    );
  }
  requireAccess(config, spec.endpoint);
  const refusal = overBudget(config, db, note.account.byGuest);
  if (refusal) throw new Error(refusal);

  const started = performance.now();
  const result = await withDeadline(DEADLINE_S, signal, (limited) =>
    upload(spec, note, config.transcription.language, limited),
  );
  const counts = isRecord(result.usage) ? result.usage : {};
  const [input = 0, output = 0] = [counts.input_tokens, counts.output_tokens].map((count) => Number(count) || 0);
  const usage = { input, output, cacheRead: 0, cacheWrite: 0 };
  const price = await priceOf(db, spec);
  const hours = (Number(counts.seconds ?? result.duration) || note.bytes.length / BYTES_A_SECOND) / 3600;
  const byTokens = price.audioHour === undefined && input > 0;
  recordRequest(db, {
    ...note.account,
    model: spec.id,
    usage,
    dollars: byTokens ? costOf(usage, price) : hours * (price.audioHour ?? CAUTIOUS_PRICE.audioHour),
    estimated: price.estimated === true || (price.audioHour === undefined && !byTokens),
    ms: performance.now() - started,
  });
  return String(result.text).trim();
}

async function upload(
  { name: model, endpoint }: ModelSpec,
  { name, bytes }: VoiceNote,
  language: string | undefined,
  signal: AbortSignal,
): Promise<Record<string, unknown>> {
  const form = new FormData();
  // These services go by the file's ending, and know a voice note's .oga or .opus only as .ogg.
  form.set("file", new Blob([bytes]), name.replace(/\.(oga|opus)$/, ".ogg"));
  form.set("model", model);
  if (language) form.set("language", language);
  const post = (url: string): Promise<Response> =>
    createFetch({ proxy: endpoint.proxy })(url, { method: "POST", headers: headersFor(endpoint), body: form, signal });

  let response = await post(`${rootOf(endpoint)}/audio/transcriptions`);
  // The address may lack its /v1, and whisper.cpp's server has a path of its own.
  const server = serverOf(endpoint).replace(/\/inference$/, "");
  for (const other of isOwnServer(endpoint) ? [`${server}/v1/audio/transcriptions`, `${server}/inference`] : []) {
    if (!isAbsent(response.status)) break;
    await response.body?.cancel();
    response = await post(other);
  }
  const result = jsonOrText(await response.text());
  if (response.ok && isRecord(result) && typeof result.text === "string") return result;
  const { message } = readFailure(result);
  const fix = /read audio/i.test(message) ? ". Start whisper-server with --convert, which needs ffmpeg" : "";
  throw new Error(`${endpoint.title} answered ${response.status}${/^[^<]/.test(message) ? `: ${message}` : ""}${fix}`);
}
