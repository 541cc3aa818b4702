// The API and webhooks: the gateway's own share of a request's time.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { send } from "../gateway/http/server.ts";
import { seeded } from "./corpus.ts";
import { time, type Scenario } from "./measure.ts";
import { telegramUser, withRig, type Rig } from "./rig.ts";

const WARM_UP = 3;
const LONG_HISTORY = 1000;
/** Between two results in the chat, so that no rate limit plays a part. */
const GAP_MS = 150;
/** With the warm-up, two rows of this many stay within a hook's 60 requests a minute. */
const MAX_HOOK_RUNS = 25;

async function output(rig: Rig, ...args: string[]): Promise<string> {
  const command = rig.start(...args);
  await command.succeeds();
  return command.stdout.trim();
}

async function timedPost(url: URL, key: string, body: object, status: number): Promise<number> {
  const sent = { method: "POST", headers: { authorization: `Bearer ${key}` }, body: JSON.stringify(body) };
  const began = performance.now();
  const answer = await send(url.origin, url.pathname, sent);
  assert.equal(answer.status, status, answer.text);
  return performance.now() - began;
}

async function warm(name: string, runs: number, sample: () => Promise<number>, maxN?: number) {
  for (let done = 0; done < WARM_UP; done++) await sample();
  return time(name, runs, sample, maxN);
}

export const CALLERS: Scenario = {
  id: "api",
  oursOnly: true,
  run: ({ runs }) =>
    withRig({ channels: ["telegram"] }, async (rig) => {
      const gateway = await rig.gateway();
      const token = await output(rig, "tokens", "create", "bench", "--owner");
      const hook = JSON.parse(await output(rig, "hooks", "add", "bench", "-m", "Sum it up", "--json"));
      const random = seeded(1);
      const said = (index: number) => ({ role: index % 2 ? "assistant" : "user", content: random.prose(100) });
      rig.model.respond(() => `Answer ${rig.model.count()} is ready`);

      const api = new URL("/v1/chat/completions", hook.url);
      const ask = (earlier: number) => () => {
        const messages = Array.from({ length: earlier + 1 }, (_, index) => said(index));
        return timedPost(api, token, { model: "nanobot", messages, stream: true }, 200);
      };
      const chat = rig.telegram.direct(telegramUser(0));
      const fire = (upTo: "acknowledgement" | "result") => async () => {
        await sleep(GAP_MS);
        const [began, sent] = [performance.now(), chat.texts.length];
        const acknowledged = await timedPost(new URL(hook.url), hook.secret, { text: random.prose(5000) }, 202);
        await gateway.until("the hook's result", () => chat.texts.length > sent);
        return upTo === "result" ? performance.now() - began : acknowledged;
      };

      const hookRuns = Math.min(runs * 3, MAX_HOOK_RUNS);
      return [
        await warm("API request to the end of its stream", runs * 3, ask(0), 0.75),
        await warm("The same with 1,000 earlier messages that are new to it", runs, ask(LONG_HISTORY)),
        await warm("Webhook of 5 KB stored and acknowledged", hookRuns, fire("acknowledgement"), 0.5),
        await warm("Webhook to its result in the chat", hookRuns, fire("result"), 1),
      ];
    }),
};
