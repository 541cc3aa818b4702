// Reads the API tokens and the hooks. They lie in one private file in the state folder, which no sandbox shows. It is a
// file and not a table because the hooks' secrets are masked before the database is open.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { API_CHANNEL, type Caller, type Hook, type Token } from "../domain/callers.ts";
import { isMissing, mayPass, OperationError } from "../lib/errors.ts";
import { fileStamp } from "../lib/file-stamp.ts";
import { isRecord, parseIfJson } from "../lib/text/keys.ts";

export const CALLERS_FILE = "callers.json";

export interface Callers {
  tokens: Token[];
  hooks: Hook[];
}

export function readCallers(state: string): Callers {
  let saved: unknown;
  try {
    saved = parseIfJson(new TextDecoder().decode(readFileSync(join(state, CALLERS_FILE))));
  } catch (error) {
    if (isMissing(error)) return { tokens: [], hooks: [] };
    throw error;
  }
  const isList = (list: unknown): boolean => Array.isArray(list) && list.every(isRecord);
  if (isRecord(saved) && isList(saved.tokens) && isList(saved.hooks)) return saved as unknown as Callers;
  throw new OperationError(
    `${CALLERS_FILE} in the state folder is damaged. Restore a backup, or delete it and make the tokens and hooks again.`,
  );
}

/** For code that has to go on although the file is damaged. `status` and each request report the fault. */
export function readCallersIfIntact(state: string): Callers {
  try {
    return readCallers(state);
  } catch (error) {
    if (mayPass(error)) throw error;
    return { tokens: [], hooks: [] };
  }
}

export function findCaller(state: string, channel: string, id: string): Caller | undefined {
  const { tokens, hooks } = readCallersIfIntact(state);
  return (channel === API_CHANNEL ? tokens : hooks).find((caller) => caller.id === id);
}

/** Names are compared in any letter case. */
export function callerNamed<Kind extends Caller>(callers: Kind[], name: string): Kind | undefined {
  return callers.find((caller) => caller.name.toLowerCase() === name.trim().toLowerCase());
}

/**
 * Gives a function whose value differs after each write, by whichever process. Masking calls it for every text, so it
 * looks at the disk only once in each run of synchronous code.
 */
export function callersStamp(state: string): () => string {
  let stamp: string | undefined;
  return () => {
    if (stamp !== undefined) return stamp;
    queueMicrotask(() => (stamp = undefined));
    return (stamp = fileStamp(join(state, CALLERS_FILE)));
  };
}
