// What the registries of skills have in common: the shape of a search result, and how one is asked.
import { setTimeout } from "node:timers/promises";
import type * as z from "zod";
import { withDeadline } from "../../../lib/deadline.ts";
import { OperationError } from "../../../lib/errors.ts";
import { clip, oneLine } from "../../../lib/text/clip.ts";
import { parseIfJson } from "../../../lib/text/keys.ts";
import { printable } from "../../../lib/text/printable.ts";
import { download, type Download } from "../../../tools/web/download.ts";

/** One result of a search. Its text was written by strangers. */
export interface OnlineSkill {
  registry: "ClawHub" | "skills.sh";
  name: string;
  /** What to give to an install, such as `clawhub:ada/tides`. */
  source: string;
  /** Empty where the registry gives none. */
  description: string;
  version?: string;
  downloads?: number;
  /** The address of its page in the registry. */
  page: string;
}

/** The registry says that the skill is malware. No option installs it. */
export class MalwareError extends OperationError {}

const ANSWER_SECONDS = 20;
/** A rate limit that asks for a longer wait is reported instead. */
const MAX_WAIT_SECONDS = 10;

type Query = Record<string, string | undefined>;

export function registryUrl(base: string, path: string, query: Query = {}): URL {
  const url = new URL(base.replace(/\/+$/, "") + path);
  for (const [key, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(key, value);
  return url;
}

/** Gets an address of a registry, and waits out one short rate limit. Every other status is the caller's to judge. */
export async function askRegistry(url: URL, signal: AbortSignal, seconds: number = ANSWER_SECONDS): Promise<Download> {
  const get = (): Promise<Download> =>
    withDeadline(seconds, signal, (limited) => download(url, { rule: "any" }, limited));
  const waitOf = ({ retryAfter }: Download): number => Math.ceil(Number(retryAfter ?? 1));
  let answer = await get();
  if (answer.status === 429 && waitOf(answer) <= MAX_WAIT_SECONDS) {
    await setTimeout(waitOf(answer) * 1000, undefined, { signal });
    answer = await get();
  }
  if (answer.status !== 429) return answer;
  const wait = waitOf(answer) > 1 ? `${waitOf(answer)} s` : "a minute";
  throw new OperationError(`the registry has had too many requests from this address, and asks for a wait of ${wait}`);
}

/** Throws unless the request succeeded. A registry gives its reasons as plain text. */
export function requireSuccess({ status, contentType, bytes }: Download): void {
  if (status === 200) return;
  const reason = contentType.startsWith("text/plain") ? cleanText(String(bytes)) : "";
  throw new OperationError(`the server answered ${status}${reason && `: ${reason}`}`);
}

/** Undefined when the body is not JSON of that shape. */
export function parseAnswer<T>({ bytes }: Download, schema: z.ZodType<T>): T | undefined {
  return schema.safeParse(parseIfJson(String(bytes))).data;
}

export function readAnswer<T>(answer: Download, schema: z.ZodType<T>): T {
  requireSuccess(answer);
  const value = parseAnswer(answer, schema);
  if (value === undefined) throw new OperationError("the server's answer is not in the expected form");
  return value;
}

/** A stranger's text as one short line, without control characters. */
export function cleanText(text: string | null | undefined): string {
  return clip(printable(oneLine(text ?? "")), 300);
}
