// Servers and machines that are unusual, but within their rights.
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { call, echo } from "../fakes/anthropic.ts";
import { serve } from "../fakes/server.ts";
import { closing, discordWorld, telegramWorld, terminalWorld } from "./world.ts";

const data = (event: object) => `data: ${JSON.stringify(event)}\n\n`;
const named = (type: string, more = {}) => `event: ${type}\n${data({ type, ...more })}`;

const STREAMS = {
  custom: `data:\n\nevent: ping\ndata: tick\n\n${data({ choices: [{ delta: { content: "Whole." }, finish_reason: "stop" }] })}`,
  anthropic: [
    named("message_start", { message: {} }),
    named("content_block_start", { index: 0, content_block: { type: "text", text: "Whole." } }),
    named("message_delta", { delta: { stop_reason: "end_turn" } }),
    named("message_stop"),
  ].join(""),
};

async function askAt(provider: string, answer: (response: ServerResponse) => void) {
  let requests = 0;
  const server = closing(
    await serve(async ({ method }, response) => {
      // The server has no list of models.
      if (method === "GET") return void response.writeHead(404).end();
      requests++;
      answer(response);
    }),
  );
  const config = { providers: { [provider]: { apiBase: server.url } }, agents: { defaults: { provider } } };
  return { ...(await (await terminalWorld({ config })).ask("hi")), requests };
}

test.each(["custom", "anthropic"] as const)(
  "with %s, a whole reply counts however its stream ends, and a page is no stream",
  async (provider) => {
    const streaming = (response: ServerResponse) => response.writeHead(200, { "content-type": "text/event-stream" });
    const [open, reset, page] = await Promise.all([
      askAt(provider, (response) => streaming(response).write(STREAMS[provider])),
      askAt(provider, (response) => streaming(response).write(STREAMS[provider], () => response.socket!.end())),
      askAt(provider, (response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>Welcome")),
    ]);
    for (const result of [open, reset]) expect(result).toMatchObject({ code: 0, stdout: "Whole.\n", requests: 1 });
    expect(page).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`providers.${provider}.apiBase`),
      requests: 1,
    });
  },
);

test("a Bot API that lacks a method is not taken for a bad token", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld();
  telegram.inject("getUpdates", { status: 404, message: "Not Found" });
  telegram.inject("sendDocument", { status: 404, message: "Not Found", times: Infinity });
  model.reply(call("message", { content: "", media: ["SOUL.md"] }), "Done.");
  const running = await gateway();
  chat.send("send it");
  await chat.sees("I could not send");
  expect(chat.texts).toContain("Done.");
  expect(running.stderr).not.toContain("@BotFather");
});

test("a Discord message with only its bare fields is answered, and a garbled one costs no connection", async () => {
  const { model, discord, gateway } = await discordWorld();
  const running = await gateway();
  await running.prints("connected");
  model.respond(echo);
  const channel = discord.channel();
  discord.direct().send(`${discord.mention} garbled`, { extra: { mentions: 7 } });
  channel.send(`${discord.mention} bare`, {
    extra: { mentions: undefined, embeds: undefined, attachments: undefined },
  });
  await channel.sees("re: bare");
  expect(running.stderr.match(/"connected"/g)).toHaveLength(1);
});

test("a one-shot answers with its stderr closed and its TMPDIR gone", async () => {
  const { model, home } = await terminalWorld({ config: { mystery: 1 }, env: { TMPDIR: "/no/such/folder" } });
  model.reply(call("exec", { command: "echo ran" }), ({ lastToolResults }) => lastToolResults[0].text);
  const child = spawn(process.execPath, [home.bin, "agent", "-m", "hi", "--yes"], { env: home.env, cwd: home.dir });
  child.stdin.end();
  child.stderr.destroy();
  expect(await Promise.all([text(child.stdout), once(child, "exit")])).toEqual(["ran\n", [0, null]]);
});

test.each([
  ["CST-8", "Etc/GMT-8"],
  ["", "UTC"],
])("with TZ=%j a job is in the zone %s", async (TZ, zone) => {
  const { home } = await terminalWorld({ env: { TZ } });
  const { stdout } = await home.run(["cron", "add", "-m", "Tea", "--cron", "0 9 * * *"]);
  expect(stdout).toContain(`09:00 (${zone})`);
});
