// Answers a chat completion request in OpenAI's format: as one JSON object, or as a stream of server-sent events.
import { randomBytes } from "node:crypto";
import type { ServerResponse } from "node:http";
import type { Token } from "../../../domain/callers.ts";
import { describeError } from "../../../lib/errors.ts";
import { parseIfJson } from "../../../lib/text/keys.ts";
import { HttpError, type RouteCall } from "../route.ts";
import { AnswerBuilder, type Delta } from "./answer.ts";
import { ApiError, errorBody } from "./errors.ts";
import { readRequest, type ChatRequest } from "./request.ts";
import { runRequest } from "./turn.ts";

/** The most requests that one token may have open. */
const MAX_AT_ONCE = 16;
/** Proxies and clients give up on a stream that is silent for long, as it is while a command runs. */
const KEEP_ALIVE_MS = 10_000;

/** By token, how many of its requests are open. */
const createCounts = (): Map<string, number> => new Map();

export async function complete(call: RouteCall, token: Token): Promise<Response> {
  const { context } = call;
  const hungUp = countOpenRequest(call, token);
  const json = parseIfJson(new TextDecoder().decode(await call.body()));
  if (json === undefined) throw new ApiError(400, "invalid_json", "The request's body is not JSON.");
  const request = readRequest(json);
  const services = call.services();
  services.assistant.reload();
  const mask = (text: string): string => services.assistant.secrets.mask(text);
  // OpenAI's clients would send a failed request again, and the turn would repeat what its tools have done.
  context.header("x-should-retry", "false");

  const head = {
    id: `chatcmpl-${randomBytes(12).toString("hex")}`,
    created: Math.floor(Date.now() / 1000),
    model: request.model,
  };
  const stream = request.stream ? openStream(head, request, hungUp) : undefined;
  const answer = new AnswerBuilder(request, mask, (delta) => stream?.send(delta));
  const running = runRequest(services, token, request, answer, hungUp);
  if (!stream) {
    await running;
    const message = { role: "assistant", content: answer.content, refusal: null, ...progressOf(answer) };
    const choice = { index: 0, message, logprobs: null, finish_reason: finishReasonOf(answer) };
    return context.json({ ...head, object: "chat.completion", choices: [choice], usage: usageOf(answer) });
  }

  // Until there is something to send, a failure can still have its own status.
  await Promise.race([stream.begun, running]);
  running.then(
    () => stream.finish(answer),
    (error: unknown) =>
      stream.fail(errorBody(error instanceof HttpError ? error.status : 500, mask(describeError(error)), error)),
  );
  // The second header keeps nginx from holding the events back.
  return context.body(stream.body, 200, { "content-type": "text/event-stream", "x-accel-buffering": "no" });
}

/** Counts the request until its connection is done with. The signal aborts then, also if the client hangs up early. */
function countOpenRequest({ context, serverState }: RouteCall, { id }: Token): AbortSignal {
  const counts = serverState(createCounts);
  const count = (change: number): unknown => counts.set(id, (counts.get(id) ?? 0) + change);
  if ((counts.get(id) ?? 0) >= MAX_AT_ONCE) {
    context.header("retry-after", "1");
    throw new ApiError(429, "rate_limit_exceeded", `A token can have ${MAX_AT_ONCE} requests open at once.`);
  }
  const control = new AbortController();
  const { outgoing } = context.env as { outgoing: ServerResponse };
  const release = (): void => (count(-1), control.abort());
  count(+1);
  if (outgoing.destroyed) release();
  else outgoing.once("close", release);
  return control.signal;
}

interface EventStream {
  body: ReadableStream<Uint8Array>;
  /** Resolves when it holds its first event. */
  begun: Promise<void>;
  send(delta: Delta): void;
  finish(answer: AnswerBuilder): void;
  fail(body: object): void;
}

function openStream(head: object, { includeUsage }: ChatRequest, hungUp: AbortSignal): EventStream {
  let sink: ReadableStreamDefaultController<Uint8Array> | undefined;
  const body = new ReadableStream<Uint8Array>({
    start: (controller) => void (sink = controller),
    cancel: () => (sink = undefined),
  });
  let begin: () => void;
  const begun = new Promise<void>((resolve) => (begin = resolve));
  const write = (line: string): void => sink?.enqueue(Buffer.from(`${line}\n\n`));
  const keepAlive = setInterval(() => (write(": keep-alive"), begin()), KEEP_ALIVE_MS).unref();
  hungUp.addEventListener("abort", () => clearInterval(keepAlive));

  function chunk(choices: object[], usage: object | null = null): void {
    write(
      `data: ${JSON.stringify({ ...head, object: "chat.completion.chunk", choices, ...(includeUsage && { usage }) })}`,
    );
  }
  const choice = (delta: object, reason: string | null = null): void =>
    chunk([{ index: 0, delta, logprobs: null, finish_reason: reason }]);
  function close(): void {
    write("data: [DONE]");
    sink?.close();
    sink = undefined;
  }

  choice({ role: "assistant", content: "" });
  return {
    body,
    begun,
    send: (delta) => (choice(delta), begin()),
    finish(answer) {
      choice({}, finishReasonOf(answer));
      if (includeUsage) chunk([], usageOf(answer));
      close();
    },
    fail(error) {
      write(`data: ${JSON.stringify(error)}`);
      close();
    },
  };
}

function progressOf({ progress }: AnswerBuilder): object {
  return progress ? { reasoning_content: progress.trim() } : {};
}

function finishReasonOf({ isCut }: AnswerBuilder): string {
  return isCut ? "length" : "stop";
}

/** The sum of all the turn's steps. */
function usageOf({ usage: { input, output, cacheRead, cacheWrite } }: AnswerBuilder): object {
  const prompt = input + cacheRead + cacheWrite;
  return {
    prompt_tokens: prompt,
    completion_tokens: output,
    total_tokens: prompt + output,
    prompt_tokens_details: { cached_tokens: cacheRead },
  };
}
