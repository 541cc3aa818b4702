// Reads the body of a chat completion request: checks it, and turns its messages into ours.
import * as z from "zod";
// Reached as `z.core.toDotPath`, it would bring all of zod into the bundle, with its sixty translations.
import { toDotPath } from "zod/v4/core";
import type { ClientMessage, TextLimits } from "../../../domain/callers.ts";
import { carriesSecret, withoutSecret } from "../../../domain/chat-commands.ts";
import { MAX_IMAGES } from "../../../domain/tokens.ts";
import { clip } from "../../../lib/text/clip.ts";
import { ApiError } from "./errors.ts";
import { RequestFiles } from "./files.ts";

export const MODEL = "nanobot";
/** For a client's chores. It is not listed, because a person who picked it would get none of the assistant. */
const PLAIN_MODEL = "nanobot-plain";

const MAX_MESSAGES = 10_000;
/** The most parts, and the most tool calls, that one message may have. */
const MAX_PARTS = 1000;
/** About a million tokens, which is the largest context window. */
const MAX_TEXT = 4_000_000;

const MAX_STOPS = 16;
const MAX_STOP_LENGTH = 200;

/** A list whose length is checked first. Otherwise each item of a huge list could add an error. */
function listOf<Item extends z.ZodType>(item: Item, max: number, what: string): z.ZodType<z.output<Item>[]> {
  return z
    .array(z.unknown(), `give ${what}`)
    .max(max, `the limit is ${max} items`)
    .pipe(z.array(item) as z.ZodType<z.output<Item>[], unknown[]>);
}

const part = z.discriminatedUnion(
  "type",
  [
    z.object({ type: z.literal("text"), text: z.string() }),
    z.object({ type: z.literal("refusal"), refusal: z.string() }),
    z.object({ type: z.literal("image_url"), image_url: z.union([z.string(), z.object({ url: z.string() })]) }),
    z.object({
      type: z.literal("file"),
      file: z.object({ file_data: z.string("send the file itself, as a data URL"), filename: z.string().nullish() }),
    }),
    z.object({ type: z.literal("input_audio"), input_audio: z.object({ data: z.string(), format: z.string() }) }),
  ],
  "a part's type is text, image_url, file or input_audio",
);

const toolCall = z.object({ function: z.object({ name: z.string() }).optional() });

const message = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool", "function"]),
  content: z.preprocess(
    (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? [])),
    listOf(part, MAX_PARTS, "a string or an array of parts"),
  ),
  tool_calls: listOf(toolCall, MAX_PARTS, "an array").nullish(),
});

/** Other fields, such as `temperature` and `tools`, are accepted and have no effect. */
const schema = z.object({
  model: z.string().default(MODEL),
  messages: z
    .array(z.unknown(), "give an array of messages")
    .min(1, "give at least one message")
    .max(MAX_MESSAGES, `a request has at most ${MAX_MESSAGES} messages`),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  n: z.literal(1, "only 1 is supported, because each answer would run the assistant's tools again").nullish(),
  tool_choice: z.enum(["auto", "none"], "nanobot uses its own tools, and cannot be made to call yours").nullish(),
  modalities: listOf(z.literal("text", "nanobot answers only in text"), 2, "an array").nullish(),
  response_format: z
    .object({ type: z.enum(["text", "json_object", "json_schema"]), json_schema: z.looseObject({}).nullish() })
    .nullish(),
  max_tokens: z.int().nullish(),
  max_completion_tokens: z.int().nullish(),
  stop: z.preprocess(
    (stop) => (typeof stop === "string" ? [stop] : (stop ?? [])),
    listOf(z.string().max(MAX_STOP_LENGTH), MAX_STOPS, "a string or an array of strings"),
  ),
  user: z.string().nullish(),
});

type Body = z.output<typeof schema>;
type Message = z.output<typeof message>;

export interface ChatRequest {
  model: string;
  instructions: string;
  /** The roles take turns, and the last is the assistant's. */
  earlier: ClientMessage[];
  latest: ClientMessage;
  files: RequestFiles;
  plain: boolean;
  /** The answer must be JSON and nothing else. */
  json: boolean;
  limits: TextLimits | undefined;
  stream: boolean;
  includeUsage: boolean;
  /** The client's id for the person, if it gives one. */
  user: string;
}

const CONTINUE = "Go on with your last message from exactly where it stops, and repeat none of it.";

export function readRequest(json: unknown): ChatRequest {
  const body = checked(schema, json);
  requireModel(body.model);
  const files = new RequestFiles();
  // One at a time, so that the first fault ends the checking.
  const messages = body.messages.map((each, index) => checked(message, each, ["messages", index]));
  const last = messages.at(-1);
  if (last?.role === "user" && carriesSecret(textOf(last))) {
    const advice = "Send it in your chat app or the console, or run: nanobot secrets set SKILL VAR";
    throw new ApiError(400, "invalid_value", `/secret does not work here, so nothing was saved. ${advice}`, "messages");
  }
  const { system, history } = readMessages(messages, files);
  const format = formatInstruction(body.response_format);
  const texts = [...system, ...format, ...history.map(({ text }) => text)];
  if (texts.reduce((sum, { length }) => sum + length, 0) > MAX_TEXT) {
    throw new ApiError(400, "context_length_exceeded", `The messages have over ${MAX_TEXT} characters.`, "messages");
  }
  // Some clients put a whole chore into a system message.
  if (history.length === 0) history.push({ role: "user", text: system.splice(0).join("\n\n"), attachments: [] });
  const latest = history.at(-1)?.role === "user" ? history.pop() : undefined;
  if (latest ? isEmpty(latest) : last?.role === "user") {
    throw new ApiError(400, "invalid_value", "The last message is empty.", "messages");
  }
  if (latest && latest.attachments.length > MAX_IMAGES) {
    throw new ApiError(400, "invalid_value", `A message has at most ${MAX_IMAGES} images and files.`, "messages");
  }

  const isText = files.count === 0;
  if (body.model === PLAIN_MODEL && !isText) {
    throw new ApiError(400, "invalid_value", `${PLAIN_MODEL} reads only text. Use the model ${MODEL}.`, "messages");
  }
  return {
    model: body.model,
    instructions: [...system, ...format].join("\n\n"),
    earlier: history,
    latest: latest ?? { role: "user", text: CONTINUE, attachments: [] },
    files,
    plain: body.model === PLAIN_MODEL || (isText && history.length === 0 && isChore(system[0], latest?.text)),
    json: format.length > 0,
    limits: limitsOf(body),
    stream: body.stream === true,
    includeUsage: body.stream_options?.include_usage === true,
    user: body.user ?? "",
  };
}

function limitsOf(body: Body): TextLimits | undefined {
  const tokens = body.max_completion_tokens ?? body.max_tokens ?? 0;
  // Clients send 0 or -1 for no limit.
  const maxTokens = tokens > 0 ? tokens : undefined;
  const stop = body.stop.filter(Boolean);
  return maxTokens || stop.length > 0 ? { maxTokens, stop } : undefined;
}

export function requireModel(model: string): void {
  if (model === MODEL || model === PLAIN_MODEL) return;
  throw new ApiError(404, "model_not_found", `There is no model "${clip(model, 60)}". Use "${MODEL}".`, "model");
}

/** `path` is where `json` lies in the request. */
function checked<Output>(shape: z.ZodType<Output>, json: unknown, path: PropertyKey[] = []): Output {
  const result = shape.safeParse(json);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const param = toDotPath([...path, ...(issue?.path ?? [])]) || undefined;
  throw new ApiError(400, "invalid_value", `${param ?? "The request's body"}: ${issue?.message}`, param);
}

/** Neighbours with the same role are joined, and empty messages dropped, since providers refuse both. */
function readMessages(messages: Message[], files: RequestFiles): { system: string[]; history: ClientMessage[] } {
  const system: string[] = [];
  const history: ClientMessage[] = [];
  for (const [index, given] of messages.entries()) {
    const next = readMessage(given, files, `messages[${index}].content`);
    const previous = history.at(-1);
    if (isEmpty(next)) continue;
    if (given.role === "system" || given.role === "developer") system.push(next.text);
    else if (previous?.role !== next.role) history.push(next);
    else {
      previous.text += previous.text && next.text ? `\n\n${next.text}` : next.text;
      previous.attachments.push(...next.attachments);
    }
  }
  return { system, history };
}

function textOf({ content }: Message): string {
  return content
    .flatMap((each) => (each.type === "text" ? each.text : each.type === "refusal" ? each.refusal : []))
    .join("\n\n");
}

function readMessage(given: Message, files: RequestFiles, param: string): ClientMessage {
  const { role, content, tool_calls: calls } = given;
  // A /secret stays in the client's history although it was refused, and its chores quote it.
  const text = role === "user" ? withoutSecret(textOf(given)) : textOf(given);
  if (role === "assistant") {
    // Another model may have answered the earlier turns, with the client's tools.
    const called = (calls ?? []).map((call) => `(Called the app's tool ${call.function?.name ?? ""}.)`);
    return { role, text: [text.replace(THINKING, ""), ...called].join("\n").trim(), attachments: [] };
  }
  if (role === "tool" || role === "function") {
    return { role: "user", text: `The app's tool gave this data: ${JSON.stringify(text)}`, attachments: [] };
  }
  const attachments = content.flatMap((each, index) => {
    const at = `${param}[${index}]`;
    if (each.type === "file") return files.addFile(each.file.filename ?? "file", each.file.file_data, at);
    if (each.type === "input_audio") return files.addAudio(each.input_audio.format, each.input_audio.data, at);
    if (each.type !== "image_url") return [];
    return files.addImage(typeof each.image_url === "string" ? each.image_url : each.image_url.url, at);
  });
  return { role: "user", text, attachments };
}

/** Some clients send an answer back with the progress that they showed above it. */
const THINKING = /^\s*(<think>[^]*?<\/think>|<details type="reasoning"[^]*?<\/details>)/;

function isEmpty({ text, attachments }: ClientMessage): boolean {
  return !text.trim() && attachments.length === 0;
}

/** How Open WebUI's chores begin that have no tags: an emoji, a summary of older messages, and merging several answers. */
const CHORE_OPENINGS = [
  "Your task is to reflect the speaker's",
  "### Task:\nSummarize the conversation history",
  "You have been provided with a set of responses from various models",
];
/** The same for its system messages: a choice among its tools, and a review of its own memory. */
const CHORE_INSTRUCTIONS = ["Available Tools: [", "You are Open WebUI's private memory reviewer"];

/**
 * Whether Open WebUI is asking for a chore, such as a title, tags, follow-ups or search words. It sends these to the
 * chat's own model, and only their wording marks them. A question about a document also begins with "### Task:", but its
 * first tag is <context>. Later tags prove nothing, since the chat or the document may hold any.
 */
function isChore(system = "", text = ""): boolean {
  const firstTag = /<(chat_history|type|context)>/.exec(text)?.[1];
  return (
    (text.startsWith("### Task:") && firstTag !== undefined && firstTag !== "context") ||
    CHORE_OPENINGS.some((opening) => text.startsWith(opening)) ||
    CHORE_INSTRUCTIONS.some((opening) => system.startsWith(opening))
  );
}

function formatInstruction(format: Body["response_format"]): string[] {
  if (!format || format.type === "text") return [];
  const shape = format.json_schema?.schema;
  const what = shape ? `JSON that fits this schema: ${JSON.stringify(shape)}` : "one JSON object.";
  return [`A program parses your answer, so give nothing but ${what}`];
}
