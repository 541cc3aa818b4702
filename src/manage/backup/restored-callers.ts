// Which API tokens and hooks a restored bot has: those that work now, and those of the backup that were never ended.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { callerNamed, CALLERS_FILE, readCallersIfIntact } from "../../config/callers.ts";
import { API_CHANNEL, HOOK_CHANNEL, type Caller } from "../../domain/callers.ts";
import { writeCallers } from "../../store/callers.ts";
import { everRevoked } from "../../store/revoked.ts";
import type { RevokedPerson } from "./carry-over.ts";

/** Rewrites the list in the unpacked state folder, and returns the callers that stay revoked. */
export function adaptCallers(unpackedState: string, presentState: string): RevokedPerson[] {
  if (!existsSync(join(unpackedState, CALLERS_FILE))) return [];
  const [backedUp, present] = [readCallersIfIntact(unpackedState), readCallersIfIntact(presentState)];
  const revoked = new Set(everRevoked(presentState));
  const staysRevoked: RevokedPerson[] = [];

  function merge<Kind extends Caller>(channel: string, admittedAs: string, old: Kind[], now: Kind[]): Kind[] {
    const isRevoked = ({ id }: Caller): boolean => revoked.has(`${channel}:${id}`);
    staysRevoked.push(...old.filter(isRevoked).map(({ name }) => ({ name, admittedAs })));
    return [...old.filter((caller) => !isRevoked(caller) && !callerNamed(now, caller.name)), ...now];
  }
  writeCallers(unpackedState, {
    tokens: merge(API_CHANNEL, "API token", backedUp.tokens, present.tokens),
    hooks: merge(HOOK_CHANNEL, "hook", backedUp.hooks, present.hooks),
  });
  return staysRevoked;
}
