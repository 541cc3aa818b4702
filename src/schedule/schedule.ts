import type { Assistant } from "../chat/assistant.ts";
import type { Queue } from "../chat/queue.ts";

export function startSchedule(_assistant: Assistant, _queue: Queue): { stop(): Promise<void> } {
  return { stop: async () => {} };
}
