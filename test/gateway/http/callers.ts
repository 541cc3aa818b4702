// A gateway with Telegram as the owner's chat, and the tokens and hooks with which tests call it.
import assert from "node:assert/strict";
import OpenAI from "openai";
import { loadConfig } from "../../../src/config/config.ts";
import { addHook, createToken, type HookInput } from "../../../src/manage/callers.ts";
import { openStore } from "../../../src/store/open.ts";
import { merge } from "../../e2e/world.ts";
import { startTelegram } from "../../fakes/telegram.ts";
import { startServer } from "./server.ts";

export const OWNERS_FACT = "The safe's code is 4711";

export async function startForCallers() {
  const telegram = await startTelegram();
  const server = await startServer({
    config: { channels: { telegram: telegram.config } },
    prepare(home) {
      home.write(`${home.workspace}/memory/MEMORY.md`, `- ${OWNERS_FACT}\n`);
      home.skill("triage", "---\nname: triage\ndescription: Sort reports\n---\nAlways rate the severity.");
    },
  });
  const { home, origin } = server;
  const config = loadConfig({ config: home.path(".nanobot/config.json") }, home.env);
  const db = openStore(config);
  const settings = JSON.parse(home.read(".nanobot/config.json"));
  const clientWith = (apiKey: string) => new OpenAI({ baseURL: `${origin}/v1`, apiKey });

  return {
    ...server,
    db,
    chat: telegram.direct(),
    clientWith,
    /** Fails if the model has refused a request, or has replies left. */
    requireScriptPlayed: () => assert.deepEqual([server.model.rejections.splice(0), server.model.unused()], [[], 0]),
    /** Replaces the last such change. */
    configure: (more: Record<string, unknown>) => home.configure(merge(settings, more)),
    client: (name: string, { owner = false } = {}) => clientWith(createToken(config, name, owner)),
    /** Adds a hook, and returns what posts to it with its secret. */
    async hook(name: string, input: Partial<HookInput> = {}) {
      const { secret } = await addHook(config, db, {
        name,
        message: "Sum it up",
        kind: "task",
        owner: false,
        ...input,
      });
      const post = (body: string | Buffer = "", headers: Record<string, string> = {}) =>
        server.send(`/hooks/${name}`, {
          method: "POST",
          body,
          headers: { authorization: `Bearer ${secret}`, ...headers },
        });
      return Object.assign(post, { secret });
    },
    async close() {
      db.close();
      await server.close();
      await telegram.close();
    },
  };
}

export type CallersWorld = Awaited<ReturnType<typeof startForCallers>>;
