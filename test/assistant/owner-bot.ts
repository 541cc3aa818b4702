// The assistant in this process with an owner who answers its questions, for stories about skills.
import { onTestFinished, vi } from "vitest";
import { closeAssistant, openAssistant } from "../../src/assistant/app.ts";
import { workFromText } from "../../src/assistant/commands/commands.ts";
import { openQueue } from "../../src/assistant/queue/queue.ts";
import { loadConfig } from "../../src/config/config.ts";
import type { Answer, Question } from "../../src/domain/question.ts";
import { manage } from "../../src/manage/operations.ts";
import { openStore } from "../../src/store/open.ts";
import { terminalWorld, type WorldOptions } from "../e2e/world.ts";
import { changed } from "../fakes/until.ts";
import { OWNER } from "./bot.ts";

export async function ownerBot(options: WorldOptions = {}) {
  const world = await terminalWorld(options);
  vi.stubEnv("HOME", world.home.dir);
  const config = loadConfig({}, world.home.env);
  const assistant = await openAssistant(config, "silent", openStore(config), manage);
  const posts: string[] = [];
  const questions: Question[] = [];
  /** Given in turn. After them, the answer is no. */
  const answers: Answer[] = [];
  const queue = openQueue(assistant, {
    post: (_origin, { text }) => (posts.push(text), changed()),
    watch: () => ({ show() {}, end() {} }),
    ask: async (_origin, question) => (questions.push(question), answers.shift() ?? "no"),
    download: () => Promise.reject(new Error("no attachments")),
    maxUploadBytes: () => 2 ** 20,
  });
  onTestFinished(async () => {
    await queue.close(0);
    await closeAssistant(assistant);
  });
  /** All that the user is sent until the work has ended. */
  async function say(text: string, origin = OWNER) {
    const before = posts.length;
    queue.submit(workFromText(origin, text));
    await queue.idle();
    return posts.slice(before).join("\n");
  }
  return { ...world, assistant, queue, posts, questions, answers, say };
}
