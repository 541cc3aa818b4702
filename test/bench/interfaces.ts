// The same features through the command line, a chat, the console and the API, all with one running gateway.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { openDatabase } from "../../src/store/database.ts";
import { addRun, listJobs, saveJob } from "../../src/store/jobs.ts";
import { call, type Reply } from "../fakes/script.ts";
import { matches } from "../fakes/until.ts";
import { send } from "../gateway/http/server.ts";
import { otherChats, seeded, writeHistory, writeSkills } from "./corpus.ts";
import { cli, type Family, once, type Step } from "./family.ts";
import { withPeak } from "./processes.ts";
import { type Rig, telegramUser } from "./rig.ts";

const MESSAGES_PER_SKILL = 50;
const SKILLS_PER_JOB = 10;
const RUNS_PER_JOB = 20;
/** Before each message in the chat, so that no rate limit plays a part. */
const GAP_MS = 1100;
const [SKILL_QUERY, RECALL_QUERY] = ["check the weather report", "invoice for the travel budget"];

type Expected = string | RegExp;

/** One job is made as a user would make it, and then copied. */
async function writeJobs({ home, start }: Rig, jobs: number): Promise<void> {
  await start("cron", "add", "--name", "watch", "-m", "Look at the tide.", "--every", "7d").succeeds();
  const random = seeded(jobs);
  const db = openDatabase(home.path(".nanobot/config.db"));
  const [first] = listJobs(db);
  db.transaction(() => {
    for (let index = 1; index < jobs; index++) {
      const id = `job${index}`;
      saveJob(db, { ...first!, id, name: random.prose(20), message: random.prose(200) });
      for (let run = 0; run < RUNS_PER_JOB; run++) {
        addRun(db, { job: id, status: "done", startedAt: Date.now(), missed: 0, result: random.prose(500) });
      }
    }
  });
  db.close();
}

/** Starts the gateway, and gives a way to make a step for each of its interfaces. */
async function openInterfaces(rig: Rig) {
  const gateway = await rig.gateway();
  const output = async (...args: string[]) => {
    const command = rig.start(...args);
    await command.succeeds();
    return command.stdout.trim();
  };
  const { origin, hash } = new URL(await output("console"));
  const post = async (path: string, headers: Record<string, string>, body?: object) =>
    (await send(origin, path, { method: "POST", headers, body: JSON.stringify(body) })).text;
  const { key } = JSON.parse(await post("/login", { "x-nanobot-login": hash.replace("#login=", "") }));
  const token = await output("tokens", "create", "bench", "--owner");
  const chat = rig.telegram.direct(telegramUser(0));

  /** A time counts only if the answer shows that the job was done. */
  async function timed(ask: () => Promise<string>, expected: Expected) {
    const began = performance.now();
    const answered = ask().then((answer) => {
      assert(matches(answer, expected), `${String(expected)} is not in ${JSON.stringify(answer.slice(0, 150))}`);
      return performance.now() - began;
    });
    return withPeak(gateway.pid, answered);
  }

  /** Gives the first part of the answer. */
  async function say(text: string): Promise<string> {
    const before = chat.texts.length;
    chat.send(text);
    await gateway.until(`an answer to ${text}`, () => chat.texts.length > before);
    return chat.texts[before]!;
  }

  /** A command's answer follows all that was sent before it. */
  async function untilAllIsSent(): Promise<void> {
    const before = chat.texts.length;
    chat.send("/help");
    await gateway.until("the help", () => chat.texts.slice(before).some((text) => text.includes("Ask me anything")));
    await sleep(GAP_MS);
  }

  return {
    inChat:
      (text: string, expected: Expected): Step =>
      () =>
        timed(() => say(text), expected).finally(untilAllIsSent),
    inConsole:
      (operation: string, input: () => object, expected: Expected): Step =>
      () =>
        timed(() => post(`/api/${operation}`, { "x-nanobot-login": key }, input()), expected),
    /** The model makes one call, and answers with its result. */
    byApi:
      (reply: Reply, expected: Expected): Step =>
      () => {
        rig.model.respond(({ lastToolResults: [result] }) => result?.text ?? reply);
        const body = { model: "nanobot", messages: [{ role: "user", content: `Go ahead, ${rig.model.count()}.` }] };
        return timed(() => post("/v1/chat/completions", { authorization: `Bearer ${token}` }, body), expected);
      },
  };
}

export const INTERFACES: Family = {
  id: "interfaces",
  sizes: [100, 1000, 10_000],
  unit: "skills",
  options: () => ({ channels: ["telegram"] }),
  async prepare(rig, size) {
    const messages = size * MESSAGES_PER_SKILL;
    writeSkills(rig.home, size);
    writeHistory(rig.home, { conversations: otherChats(messages / 100), messages: 100 });
    await writeJobs(rig, size / SKILLS_PER_JOB);
    await rig.start("skills", "search", SKILL_QUERY).succeeds();
    const { inChat, inConsole, byApi } = await openInterfaces(rig);
    const command = (line: string, expected: Expected, ...more: string[]) =>
      cli(rig, [...line.split(" "), ...more], expected);
    const freshList = () => ({ words: "", order: "priority", reading: `${performance.now()}`, offset: 0, limit: 100 });

    const [someChat] = otherChats(1);

    return {
      "list skills, command": command("skills list", `-${size - 1}`),
      "list skills, chat": inChat("/skill", "(ready)"),
      "list skills, console": inConsole("skills/list", freshList, '"total"'),
      "find a skill, command": command("skills search", /-\d+/, SKILL_QUERY),
      "find a skill, console": inConsole("skills/try", () => ({ request: SKILL_QUERY }), /-\d+/),
      "find a skill, API": byApi(call("skill", { action: "search", query: SKILL_QUERY }), /-\d+/),
      "check a skill, command": command("skills doctor weather", "weather"),
      "check a skill, chat": inChat("/skill doctor weather", "weather"),
      "check a skill, console": inConsole("skills/check", () => ({ name: "weather" }), "weather"),
      "open a skill, command": command("skills show weather", "forecast"),
      "open a skill, console": inConsole("skills/show", () => ({ name: "weather" }), "forecast"),
      "open a skill, API": byApi(call("skill", { action: "get", name: "weather" }), "forecast"),
      "run a command, API": byApi(call("exec", { command: "echo $((6 * 7))" }), "42"),
      "search messages, command": command("sessions search", "invoice", RECALL_QUERY),
      "search messages, console": inConsole("conversations/search", () => ({ words: RECALL_QUERY }), "invoice"),
      "search messages, API": byApi(call("recall", { query: RECALL_QUERY }), "invoice"),
      "list conversations, command": command("sessions list", "telegram:"),
      "list conversations, console": inConsole("conversations/list", () => ({ offset: 0, limit: 100 }), "telegram:"),
      "show a trace, command": command("sessions show", " the ", someChat!),
      "show a trace, console": inConsole("conversations/turns", () => ({ id: someChat }), " the "),
      "list jobs, command": command("cron list", "job1"),
      "list jobs, chat": inChat("/cron", "job1"),
      "list jobs, console": inConsole("jobs/list", () => ({}), "job1"),
      "list jobs, API": byApi(call("cron", { action: "list" }), /job/i),
      "usage, command": command("usage", "claude"),
      "usage, chat": inChat("/usage", "claude"),
      "usage, console": inConsole("usage", () => ({ days: 30 }), "claude"),
      "status, command": command("status", /skills/i),
      "status, chat": inChat("/status", "claude"),
      "status, console": inConsole("status", () => ({ live: false }), /skills/i),
      "backup, command": once(command("backup", "Wrote")),
    };
  },
};
