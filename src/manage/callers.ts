// What an owner does with API tokens and hooks: make, list and end them. Also the check of a token that is offered.
import { randomBytes } from "node:crypto";
import { ownerOrigin } from "../assistant/access/roles.ts";
import { hookOrigin, waitingHookRuns } from "../assistant/schedule/hooks.ts";
import { checkedMessage } from "../assistant/schedule/jobs.ts";
import { callerNamed, readCallers } from "../config/callers.ts";
import { commandFor, type Config } from "../config/config.ts";
import { API_CHANNEL, HOOK_CHANNEL, type Caller, type Hook, type Token } from "../domain/callers.ts";
import { hashOfKey, newKey } from "../lib/credentials.ts";
import { ConflictError, NotFoundError, UsageError } from "../lib/errors.ts";
import { httpOrigin } from "../lib/http/hosts.ts";
import { clip } from "../lib/text/clip.ts";
import { didYouMean } from "../lib/text/suggest.ts";
import { changeCallers, lastUseOf, saveLastUse } from "../store/callers.ts";
import type { Database } from "../store/database.ts";
import { recordRevocation } from "../store/revoked.ts";
import { usableSkill } from "./jobs.ts";
import { gatewayState } from "./status/channels.ts";

const NAME = /^[a-z\d][\w.-]{0,39}$/i;
/** The time of a token's use is written at most this often. */
const USE_PRECISION_MS = 60_000;

/** How each kind is spoken of in errors. */
const WORDS = {
  tokens: { channel: API_CHANNEL, noun: "token", end: "tokens revoke" },
  hooks: { channel: HOOK_CHANNEL, noun: "hook", end: "hooks remove" },
};
type Kind = keyof typeof WORDS;

export interface ListedToken extends Omit<Caller, "id"> {
  usedAt?: number;
}

export interface ListedHook extends Omit<Hook, "id" | "secret"> {
  url: string;
  /** Requests that are stored, and whose run has not ended. */
  waiting: number;
  lastRun?: { at: number; failure?: string };
}

/** Returns the token, which cannot be shown again. */
export function createToken(config: Config, name: string, owner: boolean): string {
  const token = `nbt_${newKey()}`;
  const caller = newCaller("tokens", name, owner);
  changeCallers(config.paths.state, ({ tokens }) => {
    requireFreeName(config, "tokens", tokens, name);
    tokens.push({ ...caller, hash: hashOfKey(token) });
  });
  return token;
}

export function listTokens(config: Config, db: Database): ListedToken[] {
  return readCallers(config.paths.state).tokens.map(({ id, name, owner, createdAt }) => ({
    name,
    owner,
    createdAt,
    usedAt: lastUseOf(db, id)?.at,
  }));
}

/** The token that a request offers, if it is a good one. This counts as a use. */
export function useToken(config: Config, db: Database, offered: string): Token | undefined {
  const hash = hashOfKey(offered);
  const token = readCallers(config.paths.state).tokens.find((each) => each.hash === hash);
  const at = Date.now();
  if (token && Math.abs(at - (lastUseOf(db, token.id)?.at ?? 0)) > USE_PRECISION_MS) {
    db.eventually(() => saveLastUse(db, token.id, { at }));
  }
  return token;
}

export interface HookInput {
  name: string;
  message?: string;
  skill?: string;
  kind: Hook["kind"];
  owner: boolean;
}

export interface AddedHook {
  url: string;
  secret: string;
  /** The chat that gets the results, if the owner has one yet. */
  chat?: string;
}

export async function addHook(config: Config, db: Database, input: HookInput): Promise<AddedHook> {
  const { name, kind, owner } = input;
  const caller = newCaller("hooks", name, owner);
  const skill = input.skill ? await usableSkill(config, db, hookOrigin(caller), input.skill) : undefined;
  const message = checkedMessage({ kind, skill, message: input.message ?? "" });
  const hook: Hook = { ...caller, secret: `nbh_${newKey()}`, kind, message, skill };
  const url = urlOf(await servedAt(config), hook);
  changeCallers(config.paths.state, ({ hooks }) => {
    requireFreeName(config, "hooks", hooks, name);
    hooks.push(hook);
  });
  return { url, secret: hook.secret, chat: ownerOrigin(config, db)?.conversation };
}

export async function listHooks(config: Config, db: Database): Promise<ListedHook[]> {
  const origin = await servedAt(config);
  return readCallers(config.paths.state).hooks.map((hook) => {
    const { id, secret: _secret, ...shown } = hook;
    const last = lastUseOf(db, id);
    const lastRun = last && { at: last.at, failure: last.failure };
    return { ...shown, url: urlOf(origin, hook), waiting: waitingHookRuns(db, hook), lastRun };
  });
}

/** Revokes a token or removes a hook, for good: no restore brings it back. Returns its name. */
export function revokeCaller(config: Config, kind: Kind, name: string): string {
  const { state } = config.paths;
  return changeCallers(state, (callers) => {
    const list: Caller[] = callers[kind];
    const caller = callerNamed(list, name);
    if (!caller) {
      const names = list.map((each) => each.name);
      const hint = didYouMean(name, names) || ` To see them, run: ${commandFor(config, `${kind} list`)}`;
      throw new NotFoundError(`There is no ${WORDS[kind].noun} ${clip(name, 60)}.${hint}`);
    }
    recordRevocation(state, WORDS[kind].channel, caller.id);
    list.splice(list.indexOf(caller), 1);
    return caller.name;
  });
}

/** Where other programs reach the gateway, or will once it runs. */
export async function servedAt(config: Config): Promise<string> {
  const { origin, host, port } = config.gateway;
  return origin ? new URL(origin).origin : ((await gatewayState(config)).origin ?? httpOrigin(host, port));
}

function urlOf(origin: string, { name }: Hook): string {
  return `${origin}/hooks/${name}`;
}

function newCaller(kind: Kind, name: string, owner: boolean): Caller {
  if (!NAME.test(name)) {
    throw new UsageError(
      `A ${WORDS[kind].noun}'s name begins with a letter or a digit, and has up to 40 of a-z, 0-9, "-", "_" and ".".`,
    );
  }
  return { id: `${name.toLowerCase()}-${randomBytes(4).toString("hex")}`, name, owner, createdAt: Date.now() };
}

function requireFreeName(config: Config, kind: Kind, existing: Caller[], name: string): void {
  const taken = callerNamed(existing, name);
  if (!taken) return;
  const { noun, end } = WORDS[kind];
  const command = commandFor(config, `${end} ${taken.name}`);
  throw new ConflictError(`There is a ${noun} ${taken.name} already. Choose another name, or first run: ${command}`);
}
