import type { Assistant } from "../chat/assistant.ts";

export function withVersions(assistant: Assistant): Assistant {
  return assistant;
}
