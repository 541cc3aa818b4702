// The messages that the owner has sent and the chat does not show yet. Each is stored in the browser, and offered to the
// gateway until it is taken. The gateway knows a repeat by its key, so none is lost and none arrives twice.
import { carriesSecret } from "../../domain/chat-commands.ts";
import { describeError } from "../../lib/errors.ts";
import type { WebFile } from "../../manage/web-chats.ts";
import { ApiError, call } from "../api.ts";
import { tryToStore } from "../hooks.ts";
import { randomId } from "../random-id.ts";
import { sharedValue } from "../shared-value.ts";

const PREFIX = "nanobot.unsent.";
const RETRY_MS = 1000;

export interface Unsent {
  chat: string;
  key: string;
  at: number;
  text: string;
  files: WebFile[];
  isTaken?: boolean;
  /** Why the gateway will not take it. */
  refusal?: string;
}

export const unsent = sharedValue<Unsent[]>(
  Object.entries<string>(localStorage)
    .flatMap(([key, value]) => (key.startsWith(PREFIX) ? [JSON.parse(value) as Unsent] : []))
    .toSorted((a, b) => a.at - b.at),
);

export function send(chat: string, text: string, files: WebFile[] = []): void {
  const message: Unsent = { chat, key: randomId(12), at: Date.now(), text, files };
  if (!carriesSecret(text)) tryToStore(localStorage, PREFIX + message.key, message);
  unsent.set([...unsent.get(), message]);
  void offerUnsent();
}

export function forget(keys: string[]): void {
  for (const key of keys) localStorage.removeItem(PREFIX + key);
  unsent.set(unsent.get().filter(({ key }) => !keys.includes(key)));
}

let isOffering = false;

/** One at a time, to keep their order. */
export async function offerUnsent(): Promise<void> {
  if (isOffering) return;
  isOffering = true;
  const next = (): Unsent | undefined => unsent.get().find(({ isTaken, refusal }) => !isTaken && !refusal);
  for (let message = next(); message; message = next()) {
    const { chat, key, text, files } = message;
    const mark = (change: Partial<Unsent>): void =>
      unsent.set(unsent.get().map((each) => (each.key === key ? { ...each, ...change } : each)));
    try {
      await call("chat/send", { chat, key, text, files: files.map(({ id }) => id) });
      localStorage.removeItem(PREFIX + key);
      mark({ isTaken: true });
    } catch (error) {
      // It is offered again after the next login.
      if (error instanceof ApiError && error.status === 401) break;
      if (error instanceof ApiError && !error.mayPass) mark({ refusal: describeError(error) });
      else await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  isOffering = false;
}
