// Runs one request as a turn in the gateway's queue, in the conversation that its history stands for.
import { createHash, randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { callerOrigin, revocationReason } from "../../../assistant/access/roles.ts";
import type { Assistant } from "../../../assistant/assistant.ts";
import { commandFor, type Config } from "../../../config/config.ts";
import { API_CHANNEL, type ClientContext, type ClientMessage, type Token } from "../../../domain/callers.ts";
import type { Origin, Reply } from "../../../domain/work.ts";
import { overBudget } from "../../../models/budget.ts";
import { saveApiChat, takeApiChat } from "../../../store/api-chats.ts";
import { removeLock } from "../../../store/lock.ts";
import type { Services } from "../route.ts";
import type { AnswerBuilder } from "./answer.ts";
import { ApiError } from "./errors.ts";
import type { ChatRequest } from "./request.ts";

/**
 * Resolves when `answer` is whole. `hungUp` stops the turn.
 *
 * A request whose history is exactly an earlier request with its answer goes on with that conversation, so the model
 * still has its tool results and skills, and the provider's cache holds. Any other history, such as an edited one,
 * begins a new conversation, which holds only what the client has sent.
 */
export async function runRequest(
  { assistant, gateway: { queue, requests } }: Services,
  token: Token,
  request: ChatRequest,
  answer: AnswerBuilder,
  hungUp: AbortSignal,
): Promise<void> {
  const { db } = assistant;
  const { earlier, latest, instructions, files, plain, limits } = request;
  files.requireTranscription(assistant.config, latest.attachments);
  await files.requireImages(assistant.config, latest.attachments, hungUp);
  hungUp.throwIfAborted();

  let end: (reply: Reply) => void;
  const ended = new Promise<Reply>((resolve) => (end = resolve));
  const origin = db.transaction(() => {
    const known = plain || earlier.length === 0 ? undefined : takeApiChat(db, historyHash(token, request, earlier));
    const chat = known?.slice(API_CHANNEL.length + 1) ?? `${token.name}-${randomBytes(6).toString("hex")}`;
    const requestOrigin = callerOrigin(token, API_CHANNEL, chat);
    const { text, attachments } = latest;
    const input = {
      id: randomUUID(),
      address: requestOrigin.address,
      sender: requestOrigin.sender,
      text,
      attachments,
      addressed: true,
    };
    const client: ClientContext = { instructions, earlier: known ? [] : earlier, plain: plain || undefined, limits };
    queue.submit({ kind: "message", origin: requestOrigin, input, client });
    return requestOrigin;
  });
  const { conversation } = origin;
  requests.set(conversation, {
    show: (event) => answer.show(event),
    post(reply) {
      const isOurs = reply.kind === "notice" || reply.kind === "failure";
      const worded = isOurs ? { ...reply, text: withShellCommands(assistant.config, reply.text) } : reply;
      if (reply.kind === "answer" || reply.kind === "failure") end(worded);
      else answer.post(worded);
    },
    download: (attachment, signal) => files.read(assistant.config, attachment, signal),
  });

  let history: string | undefined;
  try {
    const reply = await Promise.race([ended, once(hungUp, "abort").then(() => undefined)]);
    if (!reply) return void queue.stop(origin);
    if (reply.kind === "failure" || !reply.text) throw failureError(assistant, origin, reply);
    answer.finish(reply.text);
    history = historyHash(token, request, [
      ...earlier,
      latest,
      { role: "assistant", text: answer.content, attachments: [] },
    ]);
  } finally {
    requests.delete(conversation);
    if (plain) void queue.idle(conversation).then(() => removeLock(assistant.config.paths.state, conversation));
    else db.eventually(() => saveApiChat(db, conversation, history));
  }
}

/** Notices and failures offer `/config set`, and the API has no chat commands. */
function withShellCommands(config: Config, text: string): string {
  return text.replace(/`\/(config set [^`\n]+)`/g, (_, words: string) => `\`${commandFor(config, words)}\``);
}

/** System messages are left out, since many hold the time. So is the white space of answers, which clients tidy. */
function historyHash(token: Token, { user }: ChatRequest, history: ClientMessage[]): string {
  const hash = createHash("sha256").update(JSON.stringify([token.id, user]));
  for (const { role, text, attachments } of history) {
    const words = role === "assistant" ? text.replace(/\s+/g, "") : text;
    hash.update(JSON.stringify([role, words, attachments.map(({ source }) => source)]));
  }
  return hash.digest("base64url");
}

function failureError({ config, db }: Assistant, origin: Origin, { text, cause }: Reply): ApiError {
  if (revocationReason(config, db, origin)) return new ApiError(401, "invalid_api_key", "The token has been revoked.");
  switch (cause) {
    case "overflow":
      return new ApiError(400, "context_length_exceeded", text, "messages");
    case "declined":
      return new ApiError(400, "content_filter", text);
    case "outage":
      return new ApiError(503, "model_unavailable", text);
    case "access":
      // The reason names the owner's provider, account and files.
      return new ApiError(502, "model_refused", origin.byOwner ? text : "The model cannot be used. Tell my owner.");
    default:
      if (overBudget(config, db, !origin.byOwner)) return new ApiError(429, "insufficient_quota", text);
      return new ApiError(500, "turn_failed", text || "The turn was stopped.");
  }
}
