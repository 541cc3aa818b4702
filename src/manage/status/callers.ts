// The checks of `nanobot status` for API tokens and hooks. Each has a line only if there are any.
import { ownerOrigin } from "../../assistant/access/roles.ts";
import { readCallers, type Callers } from "../../config/callers.ts";
import { commandFor, type Config } from "../../config/config.ts";
import type { Caller, Hook } from "../../domain/callers.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { counted, someOf } from "../../lib/text/format.ts";
import { lastUseOf } from "../../store/callers.ts";
import type { Database } from "../../store/database.ts";
import type { GatewayState } from "./channels.ts";
import { examine, warning, type Problem, type StatusFinding } from "./finding.ts";

export function examineCallers(config: Config, db: Database, gateway: GatewayState): Promise<StatusFinding>[] {
  let callers: Callers;
  try {
    callers = readCallers(config.paths.state);
  } catch (fault) {
    return [examine("api", () => Promise.reject(fault))];
  }
  const line = (name: string, noun: string, list: Caller[], more: Problem[] = []): Promise<StatusFinding>[] => {
    if (list.length === 0) return [];
    const owners = list.filter(({ owner }) => owner).map((caller) => caller.name);
    const summary = counted(list.length, noun) + (owners.length > 0 ? `, with your rights: ${someOf(owners)}` : "");
    return [Promise.resolve({ name, summary, problems: [...notServed(config, gateway), ...more] })];
  };
  const { tokens, hooks } = callers;
  return [...line("api", "token", tokens), ...line("hooks", "hook", hooks, hookProblems(config, db, hooks))];
}

function notServed(config: Config, { running, unreachable, origin }: GatewayState): Problem[] {
  if (!running) return [warning(`Requests are taken only by the gateway. Run: ${commandFor(config, "gateway")}`)];
  if (origin || unreachable) return [];
  const fix = commandFor(config, "config set gateway.port NUMBER");
  return [warning(`The gateway is not listening on its port. If that is taken, run: ${fix}`)];
}

function hookProblems(config: Config, db: Database, hooks: Hook[]): Problem[] {
  const failures = hooks.flatMap(({ id, name }) => {
    const { failure, retry } = lastUseOf(db, id) ?? {};
    const what = retry ? `The runs of ${name} wait to be tried again` : `The last run of ${name} failed`;
    return failure ? warning(`${what}: ${clip(oneLine(failure), 120)}`) : [];
  });
  const noChat = `No chat gets their results yet. Write to the bot in a chat app, or run: ${commandFor(config, "console")}`;
  return ownerOrigin(config, db) ? failures : [...failures, warning(noChat)];
}
