// What the skills commands share: opening the assistant, and saying what it waits for.
import { type Command } from "commander";
import { openAssistant, closeAssistant } from "../../assistant/app.ts";
import type { Assistant } from "../../assistant/assistant.ts";
import type { OperationOptions } from "../../manage/skills/operation.ts";
import { warn, configOf } from "../io.ts";

/** Makes an operation say on stderr what it is waiting for. */
export const SHOW_STATUS: OperationOptions = { onStatus: warn };

export async function withAssistant<T>(command: Command, use: (assistant: Assistant) => Promise<T>): Promise<T> {
  const assistant = await openAssistant(configOf(command));
  try {
    return await use(assistant);
  } finally {
    await closeAssistant(assistant);
  }
}
