// The frontend for callers, who have no chat. An API request's reply goes to its open connection, and never through the
// outbox. Whatever else they have to say goes to the owner's chat.
import type { TurnEvent } from "../agent/loop.ts";
import type { Assistant, Frontend, Queue } from "../assistant/assistant.ts";
import { relayToOwner } from "../assistant/schedule/hooks.ts";
import { notify, ownersChat } from "../assistant/schedule/notices.ts";
import { isCaller, isHook } from "../domain/callers.ts";
import { conversationAt, type Address, type Attachment } from "../domain/channel.ts";
import type { Reply } from "../domain/work.ts";

/** An API request that is waiting for its answer. */
export interface OpenRequest {
  show(event: TurnEvent): void;
  /** Its last reply is an answer or a failure. */
  post(reply: Reply): void;
  download(attachment: Attachment, signal: AbortSignal): Promise<Buffer>;
  /** The inbox entry, once its turn has begun. */
  entry?: number;
}

/** By conversation. Each has at most one. */
export type OpenRequests = Map<string, OpenRequest>;

/** Passes on to `chats` all that does not concern a caller. */
export function withCallers(
  assistant: Assistant,
  chats: Frontend,
  requests: OpenRequests,
  queue: () => Queue,
): Frontend {
  const requestAt = (address: Address): OpenRequest | undefined => requests.get(conversationAt(address));
  return {
    post(origin, reply, closes) {
      if (!isCaller(origin.address)) return chats.post(origin, reply, closes);
      if (isHook(origin.address)) return assistant.db.eventually(() => relayToOwner(assistant, queue(), origin, reply));
      const request = requestAt(origin.address);
      if (request && (closes === undefined || closes === request.entry)) return request.post(reply);
      // A notice that comes after the answer, such as that memory was tidied, goes to the owner's chat.
      if (reply.kind === "notice" && origin.byOwner) {
        assistant.db.eventually(() => notify(queue(), ownersChat(assistant), reply.text));
      }
    },
    watch(entry) {
      const { origin, kind } = entry.work;
      if (!isCaller(origin.address)) return chats.watch(entry);
      const request = kind === "message" ? requestAt(origin.address) : undefined;
      if (request) request.entry = entry.id;
      // Nobody would get its answer: its client hung up, or was cut off by a restart.
      // The stop is deferred, because the queue must first list the turn as running.
      else queueMicrotask(() => queue().stop(origin, entry.id + 1));
      return { show: (event) => request?.show(event), end() {} };
    },
    async ask(origin, ...question) {
      if (!isCaller(origin.address)) return chats.ask(origin, ...question);
      // A hook with the owner's rights asks them what a scheduled job would.
      return isHook(origin.address) && origin.byOwner ? chats.ask(ownersChat(assistant), ...question) : "absent";
    },
    async download(address, attachment, signal) {
      if (!isCaller(address)) return chats.download(address, attachment, signal);
      const request = requestAt(address);
      if (!request) throw new Error("the client has hung up");
      return request.download(attachment, signal);
    },
    maxUploadBytes(address) {
      if (!isCaller(address)) return chats.maxUploadBytes(address);
      return isHook(address) ? chats.maxUploadBytes(ownersChat(assistant).address) : 0;
    },
  };
}
