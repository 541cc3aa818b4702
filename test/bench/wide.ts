// Every other command and tool, on a small input, a large one, and one ten times as large.
import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { call, type Reply } from "../fakes/script.ts";
import { serve } from "../fakes/server.ts";
import { markdown, otherChats, remark, seeded, writeHistory, writeSkills } from "./corpus.ts";
import { cli, type Family, once, scenarioOf, type Step } from "./family.ts";
import { INTERFACES } from "./interfaces.ts";
import type { Scenario } from "./measure.ts";
import { withPeak } from "./processes.ts";
import { type Rig, telegramUser } from "./rig.ts";

/** A one-shot in which the model makes one call, and answers with its result. */
function tool(rig: Rig, reply: Reply, expected: string | RegExp): Step {
  return () => {
    rig.model.respond(({ lastToolResults: [result] }) => result?.text ?? reply);
    return cli(rig, ["agent", "-m", "Go ahead.", "-s", `cli:${rig.model.count()}`], expected)();
  };
}

/** A log of that many megabytes, in lines of 100 bytes. */
function writeLog({ home }: Rig, megabytes: number) {
  const random = seeded(megabytes);
  const block = Array.from({ length: 10_000 }, () => `${random.prose(99).slice(0, 99)}\n`).join("");
  const path = home.write(join(home.workspace, "large.log"), "");
  for (let done = 0; done < megabytes; done++) appendFileSync(path, block);
  appendFileSync(path, "The end.\n");
  return { path, lines: megabytes * 10_000 + 1 };
}

/** Conversations of 100 messages, as Python nanobot keeps them. */
function writePythonSessions({ home }: Rig, messages: number): void {
  const random = seeded(messages);
  const [id, timestamp] = ["0123456789abcdef0123456789abcdef", "2026-06-01T12:00:00.000000"];
  home.write(join(home.workspace, ".nanobot/workspace-id"), `${id}\n`);
  for (const key of otherChats(messages / 100)) {
    const said = Array.from({ length: 100 }, (_, index) => remark(random, index));
    const lines = [
      { _type: "metadata", key, created_at: timestamp, updated_at: timestamp, metadata: {}, last_consolidated: 0 },
      ...said.map(({ role, words }) => ({ role, content: words, timestamp })),
    ];
    const file = `.nanobot/sessions/${id}/${Buffer.from(key).toString("base64url")}.jsonl`;
    home.write(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  }
}

/** The whole reply is rendered before its first part goes. The rest takes as long as the rate limit says. */
async function firstPart(rig: Rig, reply: string) {
  const gateway = await rig.gateway();
  const chat = rig.telegram.direct(telegramUser(0));
  rig.model.reply(`Here it is.\n\n${reply}`);
  const began = performance.now();
  chat.send("Tell me everything.");
  const arrived = gateway.until("the first part", () => chat.texts[0]).then(() => performance.now() - began);
  const taken = await withPeak(gateway.pid, arrived).finally(() => rig.stop(gateway, "SIGKILL"));
  assert(chat.texts[0]!.startsWith("Here it is."), chat.texts[0]);
  return taken;
}

async function fetchPage(rig: Rig, kilobytes: number) {
  const random = seeded(kilobytes);
  const rows = Array.from(
    { length: kilobytes * 2 },
    () => `<p>${random.prose(450)} <a href="/${random.word()}">more</a></p>`,
  );
  const page = `<html><title>Long read</title><body><article><p>It begins here.</p>${rows.join("")}</article></body></html>`;
  const site = await serve(
    async (_, response) => void response.writeHead(200, { "content-type": "text/html" }).end(page),
  );
  return tool(rig, call("web_fetch", { url: site.url }), "It begins here")().finally(site.close);
}

const FAMILIES: Family[] = [
  {
    id: "commands",
    sizes: [0],
    unit: "",
    prepare: (rig) =>
      Object.fromEntries(
        ["status", "channels status", "context", "cron list --json", "pairing list --json"].map((line) => [
          line,
          cli(rig, line.split(" ")),
        ]),
      ),
  },
  {
    id: "skills",
    sizes: [10, 1000, 10_000],
    unit: "skills",
    prepare(rig, size) {
      writeSkills(rig.home, size);
      const search = () => cli(rig, ["skills", "search", "check the weather report"], /-\d+/);
      return {
        "cold index": once(search()),
        "skills search": search(),
        "skills list": cli(rig, ["skills", "list"], `-${size - 1}`),
        "skills doctor": cli(rig, ["skills", "doctor"]),
        status: cli(rig, ["status"]),
      };
    },
  },
  {
    id: "history",
    sizes: [1000, 50_000, 500_000],
    unit: "messages",
    prepare(rig, size) {
      writeHistory(rig.home, { conversations: otherChats(size / 200), messages: 100 });
      writeHistory(rig.home, { conversations: ["cli:long"], messages: size / 2, window: 200 });
      return {
        recall: tool(rig, call("recall", { query: "invoice for the travel budget" }), "invoice"),
        "sessions list": cli(rig, ["sessions", "list"], "cli:long"),
        "sessions export, half of them": cli(rig, ["sessions", "export", "cli:long"], "invoice"),
        usage: cli(rig, ["usage"], /\d/),
        status: cli(rig, ["status"]),
      };
    },
  },
  {
    id: "import",
    sizes: [100, 10_000, 100_000],
    unit: "messages",
    prepare(rig, size) {
      writePythonSessions(rig, size);
      const step = async () => {
        const taken = await cli(rig, ["import"])();
        await cli(rig, ["sessions", "export", otherChats(size / 100).at(-1)!], " the ")();
        return taken;
      };
      return { import: once(step) };
    },
  },
  {
    id: "compaction",
    sizes: [400, 2000, 20_000],
    unit: "messages",
    options: (size) => ({ defaults: { contextWindowTokens: size * 50, maxTokens: 1000 } }),
    prepare(rig, size) {
      writeHistory(rig.home, { conversations: ["cli:direct"], messages: size });
      rig.model.respond(({ tools, text }) => (tools.length ? `Compacted: ${text.includes("The gist")}` : "The gist."));
      return { compaction: once(cli(rig, ["agent", "-m", "Go on."], "Compacted: true")) };
    },
  },
  {
    id: "render",
    sizes: [10, 100, 1000],
    unit: "KB",
    options: () => ({ channels: ["telegram"] }),
    prepare: (rig, size) => ({
      "reply to Telegram, first part": once(() => firstPart(rig, markdown(seeded(size), size * 1000))),
    }),
  },
  {
    id: "read-file",
    sizes: [1, 100, 1000],
    unit: "MB",
    prepare(rig, size) {
      const { path, lines } = writeLog(rig, size);
      return {
        "read_file, first page": tool(rig, call("read_file", { path }), " the "),
        "read_file, last line": tool(rig, call("read_file", { path, offset: lines }), "The end."),
      };
    },
  },
  {
    id: "exec",
    sizes: [1, 100, 1000],
    unit: "MB",
    prepare(rig, size) {
      const command = `yes 'a line of output' | head -c ${size}000000; echo; echo The end.`;
      return { "exec that prints": tool(rig, call("exec", { command, timeout: 240 }), "The end.") };
    },
  },
  {
    id: "list-dir",
    sizes: [100, 5000, 50_000],
    unit: "files",
    prepare(rig, size) {
      for (let index = 0; index < size; index++) rig.home.write(join(rig.home.workspace, `heap/file-${index}`), "");
      return { list_dir: tool(rig, call("list_dir", { path: "heap" }), "file-0") };
    },
  },
  {
    id: "web-fetch",
    sizes: [10, 200, 2000],
    unit: "KB",
    options: () => ({ tools: { ssrfWhitelist: ["127.0.0.1/32"] } }),
    prepare: (rig, size) => ({ web_fetch: () => fetchPage(rig, size) }),
  },
];

export const WIDE: Scenario[] = [...FAMILIES, INTERFACES].map(scenarioOf);
