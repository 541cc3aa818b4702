// The whole assistant in this process, on a scratch home: for stories of many turns, where the bin adds nothing.
import { onTestFinished, vi } from "vitest";
import { closeAssistant, openAssistant } from "../../src/assistant/app.ts";
import type { Frontend } from "../../src/assistant/assistant.ts";
import { toWork } from "../../src/assistant/commands/commands.ts";
import { openQueue } from "../../src/assistant/queue/queue.ts";
import { loadConfig } from "../../src/config/config.ts";
import type { Origin, Reply } from "../../src/domain/work.ts";
import { manage } from "../../src/manage/operations.ts";
import { openDatabase, type Database } from "../../src/store/database.ts";
import type { ToolDefinition } from "../../src/tools/define.ts";
import { terminalWorld, type WorldOptions } from "../e2e/world.ts";
import type { Home } from "../fakes/home.ts";
import type { ModelRequest } from "../fakes/script.ts";
import { changed } from "../fakes/until.ts";

export function originOf(conversation: string, audience: Origin["audience"] = "private"): Origin {
  return {
    conversation,
    audience,
    address: { channel: "cli", chat: conversation, group: audience.startsWith("group") },
    sender: { id: "1", name: "Alice" },
    byOwner: !audience.startsWith("guest"),
  };
}

export const OWNER = originOf("cli:direct");

export const isSummary = ({ tools }: ModelRequest) => tools.length === 0;
export const isMemorySave = ({ text }: ModelRequest) => text.includes("The conversation below is leaving your context");
export const isChat = (request: ModelRequest) => !isSummary(request) && !isMemorySave(request);

interface BotOptions {
  tools?: ToolDefinition[];
  /** Stands between the assistant and its store. */
  store?: (db: Database) => Database;
}

export async function startBot(home: Home, { tools = [], store = (db) => db }: BotOptions = {}) {
  const posts: Reply[] = [];
  const photos: Buffer[] = [];
  const frontend: Frontend = {
    post: (_origin, reply) => (posts.push(reply), changed()),
    watch: () => ({ show() {}, end() {} }),
    ask: async () => "no",
    download: async (_address, { source }) => photos[Number(source)],
    maxUploadBytes: () => 2 ** 20,
  };
  async function open() {
    vi.stubEnv("HOME", home.dir);
    const config = loadConfig({}, home.env);
    const assistant = await openAssistant(config, "silent", store(openDatabase(config.paths.database)), manage);
    assistant.tools.push(...tools);
    return { assistant, queue: openQueue(assistant, frontend) };
  }
  let life = await open();

  /** Hands a message over, and does not wait. */
  function send(text: string, { origin = OWNER, photo }: { origin?: Origin; photo?: Buffer } = {}) {
    const attachments = photo ? [{ kind: "photo" as const, name: "a.png", source: `${photos.push(photo) - 1}` }] : [];
    life.queue.submit(toWork(origin, { id: "", ...origin, text, addressed: true, attachments }));
  }

  async function close() {
    await life.queue.close(0);
    await closeAssistant(life.assistant);
    vi.unstubAllEnvs();
  }

  return {
    posts,
    send,
    close,
    assistant: () => life.assistant,
    queue: () => life.queue,
    db: () => life.assistant.db,
    /** All that the user is sent until the background work too has ended. */
    async say(...message: Parameters<typeof send>) {
      const before = posts.length;
      send(...message);
      await life.queue.idle();
      return posts
        .slice(before)
        .map(({ text }) => text)
        .join("\n");
    },
    async restart() {
      await close();
      life = await open();
      life.queue.resume();
    },
  };
}

/** A terminal world with the assistant running in this process. */
export async function botWorld(options: WorldOptions = {}) {
  const world = await terminalWorld(options);
  const bot = await startBot(world.home);
  onTestFinished(bot.close);
  return { ...world, bot };
}

/** A model with a window of this size, and a config that says so. */
export const windowOf = (tokens: number): WorldOptions => ({
  model: { contextWindow: tokens },
  config: { agents: { defaults: { contextWindowTokens: tokens, maxTokens: 1000 } } },
});
