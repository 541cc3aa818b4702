import { readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readConfig } from "../../../src/config/config.ts";
import { onCopies } from "../../../src/manage/import/import.ts";
import { importFromOpenClaw } from "../../../src/manage/import/openclaw/import.ts";
import { connect } from "../../../src/store/database.ts";
import { listJobs } from "../../../src/store/jobs.ts";
import { openStore } from "../../../src/store/open.ts";
import { scratchHome } from "../../assistant/scratch.ts";
import { telegramWorld } from "../../e2e/world.ts";
import { call } from "../../fakes/script.ts";

const KEY = "sk-ant-api03-Qx81Lm92Zr";
const TOKEN = "123456:AAHk2LmQ9xTz";
const TIDES =
  '---\nname: tide-times\ndescription: Tides.\nmetadata: {"openclaw":{"primaryEnv":"TIDE_KEY","requires":{"env":["PORT_TOKEN"]}}}\n---\nGo.';

const job = (name: string, more: object = {}) => ({
  id: name,
  name,
  enabled: true,
  schedule: { kind: "cron", expr: "0 7 * * *", tz: "Europe/Oslo" },
  sessionTarget: "isolated",
  payload: { kind: "agentTurn", message: `Do ${name}` },
  ...more,
});
const to = (channel: string, target: string) => ({ delivery: { mode: "announce", channel, to: target } });

/** A home as OpenClaw kept it in files. */
const FILES = {
  "openclaw.json": `\ufeff// JSON5\r\n{
    agents: { defaults: { workspace: '/home/ann/.openclaw/workspace', userTimezone: 'Europe/Oslo', heartbeat: { every: '1h30m' },
      model: { primary: 'opus', fallbacks: ['google/gemini-3-pro', 'amazon-bedrock/claude'] },
      models: { 'anthropic/claude-opus-4-6': { alias: 'opus' } } } },
    channels: { $include: './channels.json5', whatsapp: { allowFrom: ['+15550123'] } },
    skills: { entries: { 'tide-times': { apiKey: 'tide-Zq81xK29Lm' }, moon: { enabled: false } } },
    gateway: { auth: { token: 'gw-Hs72kQ19xBv' } },
  }`,
  "channels.json5":
    "{ telegram: { botToken: '${TG}', allowFrom: ['tg:1001', 'accessGroup:x'], streaming: { mode: 'off' } } }",
  ".env": `TG=${TOKEN}\r\nexport PORT_TOKEN="port-Xk29Lm81Zq"\r\n  # Google\r\nGEMINI_API_KEY=AIzaQx81Lm92Zr\r\nUNUSED_KEY=u-81xK29LmZq\r\n`,
  "agents/main/agent/auth-profiles.json": {
    profiles: { "anthropic:default": { type: "api_key", provider: "anthropic", key: KEY } },
  },
  "credentials/telegram-allowFrom.json": { version: 1, allowFrom: ["1001", "2002"] },
  "cron/jobs.json": { version: 1, jobs: [job("news", to("telegram", "1001"))] },
  "workspace/IDENTITY.md": "- **Name:** Clawd\n",
  "workspace/SOUL.md": "Be dry.\r\n",
  "workspace/TOOLS.md": "The gateway's token is gw-Hs72kQ19xBv.\n",
  "workspace/MEMORY.md": "- Ann sails.\n",
  "workspace/HEARTBEAT.md": "# Keep this file empty to skip the heartbeat\n",
  "workspace/memory/2026-03-14.md": "# Saturday\n\n## Boat\n\nThe mooring is number 41.\n",
  "workspace/plans/trip.txt": "",
  "workspace/skills/tides/SKILL.md": TIDES,
  "workspace/skills/tides/node_modules/x/index.js": "",
  "skills/moon/SKILL.md": "---\ndescription: Moon.\n---\nGo.",
};

function writeAll(home, files: Record<string, string | object>) {
  for (const [path, content] of Object.entries(files)) {
    home.write(`.openclaw/${path}`, typeof content === "string" ? content : JSON.stringify(content));
  }
}

function moving(files: Record<string, string | object> = FILES, config?: object) {
  const home = scratchHome(config);
  writeAll(home, files);
  const load = () => readConfig({}, { PATH: process.env.PATH });
  const options = { from: home.path(".openclaw"), progress() {}, signal: new AbortController().signal };
  async function run() {
    const report = await importFromOpenClaw(load(), { ...options, dryRun: false });
    return { ...report, reasons: report.left.map(({ what, why }) => `${what}: ${why}`).join("\n") };
  }
  function jobs() {
    const db = openStore(load());
    const found = listJobs(db);
    db.close();
    return Object.fromEntries(found.map((each) => [each.name, each]));
  }
  const preview = () => onCopies(load(), (copy) => importFromOpenClaw(copy, { ...options, dryRun: true }));
  return { home, load, run, preview, jobs, ours: (name: string) => home.read(`${home.workspace}/${name}`) };
}

function contentsOf(folder: string) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, String(name)));
  return paths.map((path) => [path, statSync(path).mtimeMs, statSync(path).isFile() && readFileSync(path, "latin1")]);
}

test("everything comes over, as the dry run said, and a second run adds nothing", async () => {
  const { home, load, run, preview, jobs, ours } = moving();
  const before = contentsOf(home.dir);
  const planned = await preview();
  expect(contentsOf(home.dir)).toEqual(before);
  const theirs = contentsOf(home.path(".openclaw"));

  const { reasons, ...report } = await run();
  expect(report).toEqual(planned);
  const { agents, providers, channels, skills, modelPresets, gateway } = load();
  expect(agents.defaults).toMatchObject({
    model: "anthropic/claude-opus-4-6",
    fallbackModels: ["gemini/gemini-3-pro"],
    timezone: "Europe/Oslo",
    disabledSkills: ["moon"],
  });
  expect([modelPresets.opus.model, gateway.heartbeat.intervalS]).toEqual(["anthropic/claude-opus-4-6", 5400]);
  expect(providers).toEqual({ anthropic: { apiKey: KEY }, gemini: { apiKey: "AIzaQx81Lm92Zr" } });
  expect(channels.telegram).toMatchObject({ enabled: true, token: TOKEN, allowFrom: ["1001"], streaming: false });
  expect(report.people).toEqual([{ channel: "telegram", id: "2002", role: "guest" }]);
  expect(skills.entries.tides.env).toEqual({ TIDE_KEY: "tide-Zq81xK29Lm", PORT_TOKEN: "port-Xk29Lm81Zq" });
  expect(report.keysWithoutHosts.map(({ variable }) => variable)).toEqual(["PORT_TOKEN", "TIDE_KEY"]);
  expect(statSync(load().paths.config).mode & 0o777).toBe(0o600);

  expect([ours("SOUL.md"), ours("memory/MEMORY.md")]).toEqual(["- **Name:** Clawd\n\nBe dry.\n", "- Ann sails.\n"]);
  expect(ours("AGENTS.md")).toMatch(/token is \[secret:token\]/);
  expect(report.files).toEqual(["SOUL.md", "AGENTS.md", "memory/MEMORY.md", "memory/2026-03-14.md"]);
  expect([report.skills, ours("skills/tides/SKILL.md")]).toEqual([["tides", "moon"], TIDES]);
  expect(jobs().news).toMatchObject({
    zone: "Europe/Oslo",
    origin: { conversation: "telegram:1001", audience: "private" },
  });
  for (const left of ["whatsapp", "amazon-bedrock", "accessGroup:x", "node_modules", "plans", "gateway"]) {
    expect(reasons).toContain(left);
  }

  expect(await run()).toMatchObject({
    files: [],
    skills: [],
    settings: [],
    jobs: [],
    people: [],
    notes: 0,
    keysWithoutHosts: [],
  });
  expect(contentsOf(home.path(".openclaw"))).toEqual(theirs);
});

test("what the user has made here stays, and OpenClaw's keys go to nothing of theirs", async () => {
  const config = {
    providers: { anthropic: { apiBase: "https://proxy.example" } },
    channels: { telegram: { token: "9:mine" } },
  };
  const { home, load, run, ours } = moving(FILES, config);
  home.write(`${home.workspace}/SOUL.md`, "Mine");
  home.write(`${home.workspace}/skills/tides/SKILL.md`, "Mine");
  const { reasons, people } = await run();

  expect([ours("SOUL.md"), ours("skills/tides/SKILL.md")]).toEqual(["Mine", "Mine"]);
  expect(ours("from-openclaw/SOUL.md")).toContain("Be dry.");
  expect(load().providers.anthropic).toEqual({ apiBase: "https://proxy.example" });
  expect(load().channels.telegram).toMatchObject({ enabled: false, token: "9:mine", allowFrom: [] });
  expect([load().skills.entries, people]).toEqual([{}, []]);
  expect(reasons).toMatch(
    /your own providers\.anthropic\.apiBase[^]*your own channels\.telegram\.token[^]*another skill[^]*edited SOUL\.md/,
  );
});

test("a later run updates what is untouched, and brings back nothing that was changed or removed", async () => {
  const { home, load, run, ours } = moving();
  await run();
  home.write(`${home.workspace}/SOUL.md`, "Mine");
  rmSync(`${home.workspace}/skills/moon`, { recursive: true });
  const config = JSON.parse(home.read(".nanobot/config.json"));
  config.agents.defaults.disabledSkills = [];
  delete config.channels;
  home.configure(config);
  writeAll(home, {
    "workspace/SOUL.md": "Be loud.",
    "workspace/MEMORY.md": "- Ann rows.",
    "workspace/skills/tides/more.md": "More",
    "skills/moon/more.md": "More",
    "workspace/memory/2026-03-14.md": `${FILES["workspace/memory/2026-03-14.md"]}\n## Car\n\nIt is red.\n`,
  });

  expect(await run()).toMatchObject({ skills: ["tides"], settings: [], notes: 1 });
  expect([ours("SOUL.md"), ours("memory/MEMORY.md"), ours("skills/tides/more.md")]).toEqual([
    "Mine",
    "- Ann rows.",
    "More",
  ]);
  expect(load().channels.telegram.token).toBeUndefined();
});

test("the databases of later versions are read while OpenClaw has them open, and stay as they are", async () => {
  const { home, load, run, jobs, ours } = moving({
    "openclaw.json": {
      agents: { defaults: { model: "lab/small" }, entries: { work: {}, home: { default: true } } },
      models: {
        providers: {
          lab: {
            baseUrl: "http://127.0.0.1:9/v1",
            api: "anthropic-messages",
            models: [{ id: "small", contextWindow: 16_000 }],
          },
        },
      },
      channels: {
        discord: { accounts: { a: { token: { source: "store", id: "BOT" }, allowFrom: ["11", "user:22"] }, b: {} } },
      },
      commands: { ownerAllowFrom: ["discord:11"] },
      mcp: { servers: { "my.docs": { url: "https://docs.example/mcp", auth: "oauth" } } },
    },
    "workspace-home/USER.md": "Ann",
    "state/keep": "",
  });
  const db = connect(home.path(".openclaw/state/openclaw.sqlite"));
  onTestFinished(() => db.close());
  db.exec(`PRAGMA journal_mode = WAL;
    CREATE TABLE cron_jobs (job_id, job_json, state_json, sort_order); CREATE TABLE cron_job_scratch (job_id, content);
    CREATE TABLE channel_pairing_allow_entries (channel_key, account_id, entry);
    CREATE TABLE secret_store_entries (scope_kind, name, value, deleted_at_ms); CREATE TABLE config_machine_state (state_key, value_json);
    INSERT INTO cron_job_scratch VALUES ('beat', '- Check the boat');
    INSERT INTO channel_pairing_allow_entries VALUES ('discord', 'a', '33'), ('discord', 'b', '44');
    INSERT INTO secret_store_entries VALUES ('team', 'BOT', 'discord-Qx81Lm92', NULL)`);
  const profiles = {
    "lab:default": { type: "api_key", provider: "lab", key: "lab-Qx81Lm92" },
    "openai:me": { type: "oauth", provider: "openai" },
  };
  db.run("INSERT INTO config_machine_state VALUES ('authProfiles.store', ?)", JSON.stringify({ profiles }));
  for (const each of [
    job("beat", { payload: { kind: "heartbeat" } }),
    job("dm", to("discord", "user:11")),
    job("theirs", { agentId: "work" }),
  ]) {
    db.run("INSERT INTO cron_jobs VALUES (?, ?, '{}', 0)", each.id, JSON.stringify(each));
  }
  const before = contentsOf(home.path(".openclaw"));

  const { reasons, people } = await run();
  expect(load().agents.defaults).toMatchObject({ model: "lab-anthropic/small", contextWindowTokens: 16_000 });
  expect(load().providers).toEqual({ "lab-anthropic": { apiKey: "lab-Qx81Lm92", apiBase: "http://127.0.0.1:9/v1" } });
  expect(load().channels.discord).toMatchObject({ token: "discord-Qx81Lm92", allowFrom: ["11"] });
  expect(load().tools.mcpServers["my.docs"].url).toBe("https://docs.example/mcp");
  expect(people.map(({ id, role }) => `${id} ${role}`)).toEqual(["22 guest", "33 guest"]);
  expect([ours("USER.md"), ours("HEARTBEAT.md"), Object.keys(jobs())]).toEqual(["Ann", "- Check the boat", ["dm"]]);
  expect(reasons).toMatch(
    /subscription[^]*account b[^]*mcp login my\.docs[^]*belongs to the agent work[^]*The agent work/,
  );
  expect(contentsOf(home.path(".openclaw"))).toEqual(before);
});

test("Slack, Feishu and a ban on commands come over, and a value that we refuse is reported", async () => {
  const { load, run, jobs } = moving({
    "openclaw.json": {
      agents: { defaults: { userTimezone: "Mars/Olympus" } },
      tools: { profile: "messaging" },
      channels: {
        slack: { botToken: "xoxb-1", appToken: "xapp-1", dm: { policy: "open", allowFrom: ["<@U024BE7LH>", "*"] } },
        feishu: { domain: "lark", allowFrom: ["ou_1"], accounts: { main: { appId: "cli_1", appSecret: "s3cret" } } },
      },
    },
    "cron/jobs.json": { jobs: [job("dm", { sessionKey: "agent:main:slack:direct:u024be7lh" })] },
  });
  expect((await run()).reasons).toMatch(/The time zone: .*not an IANA time zone.*Berlin\.$/m);
  expect(load()).toMatchObject({
    tools: { exec: { enable: false } },
    channels: {
      slack: { enabled: true, botToken: "xoxb-1", appToken: "xapp-1", allowFrom: ["U024BE7LH", "*"] },
      feishu: { enabled: true, appId: "cli_1", appSecret: "s3cret", domain: "lark", allowFrom: ["ou_1"] },
    },
  });
  expect(jobs().dm.origin).toMatchObject({ audience: "private", address: { channel: "slack" } });
});

test("a job keeps its time and its chat, and gains no rights", async () => {
  const anchorMs = Date.now() + 123_000;
  const list = [
    job("topic", to("telegram", "-100500:topic:7")),
    job("guest", { sessionKey: "agent:main:telegram:direct:2002" }),
    job("for owner", { sessionKey: "agent:main:telegram:direct:2002", ...to("telegram", "1001") }),
    job("once", { schedule: { kind: "at", at: "2099-01-02T03:04:00" }, payload: { kind: "systemEvent", text: "Tea" } }),
    job("hourly", { schedule: { kind: "every", everyMs: 3_600_000, anchorMs } }),
    job("silent", { delivery: { mode: "none" } }),
    job("elsewhere", to("whatsapp", "+15550123")),
    job("stranger", to("telegram", "3003")),
    job("script", { payload: { kind: "command", argv: ["true"] } }),
    job("done", { schedule: { kind: "at", atMs: 1000 }, state: { lastRunAtMs: 2000 } }),
    job("odd", { schedule: { kind: "cron", expr: "soon" } }),
  ];
  const { run, jobs } = moving({ ...FILES, "cron/jobs.json": { jobs: list } });
  const { reasons } = await run();
  const here = jobs();
  expect(here.topic.origin).toMatchObject({ audience: "group:telegram:-100500", address: { thread: "7" } });
  expect(here.guest.origin).toMatchObject({ audience: "guest:telegram:2002", byOwner: false });
  expect([here.once.dueAt, here.hourly.dueAt]).toEqual([Date.UTC(2099, 0, 2, 3, 4), anchorMs]);
  expect(
    Object.keys(here)
      .filter((name) => here[name].paused)
      .toSorted(),
  ).toEqual(["elsewhere", "for owner", "silent"]);
  expect(reasons.match(/(?<=The job )\w+/g)).toEqual(["stranger", "script", "done", "odd"]);
});

test("a link out of OpenClaw's workspace is not followed, and a broken config stops everything", async () => {
  const { home, run, ours } = moving();
  home.write("private.md", "Private");
  symlinkSync(home.path("private.md"), home.path(".openclaw/workspace/USER.md"));
  symlinkSync(home.path("private.md"), home.path(".openclaw/skills/moon/data.md"));
  expect((await run()).reasons).toMatch(/data\.md in the skill moon: it is a link[^]*USER\.md: it is a link/);
  expect(ours("USER.md")).not.toContain("Private");

  writeAll(home, { "channels.json5": "{ telegram: " });
  await expect(run()).rejects.toThrow(/Cannot read OpenClaw's config .*channels\.json5.* 1:12/);
});

test("after the command, the bot answers its owner in its old persona, and recalls its notes", async () => {
  const { model, home, telegram, chat, gateway } = await telegramWorld();
  const { token, apiRoot, allowFrom } = telegram.config;
  home.configure({ gateway: { port: 0 } });
  writeAll(home, {
    "openclaw.json": { channels: { telegram: { botToken: token, apiRoot, allowFrom } } },
    ".env": "TIDE_KEY=tide-Zq81xK29Lm",
    "skills/tides/SKILL.md": TIDES,
    "workspace/SOUL.md": "Be dry.",
    "workspace/memory/2026-03-14.md": FILES["workspace/memory/2026-03-14.md"],
  });
  const { code, stdout } = await home.run(["import", "--from", "openclaw"]);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/SOUL\.md[^]*channels\.telegram\.token[^]*Stop OpenClaw/)]);
  expect(stdout).toMatch(/asked when each of these is first used.*\n  TIDE_KEY of tides/);
  expect(stdout).not.toContain(token);
  expect((await home.run(["import", "--from", "./.openclaw"])).stdout).toContain("Nothing new");

  model.reply(call("recall", { query: "mooring" }), "At 41.");
  await gateway();
  chat.send("Where is the boat?");
  await chat.sees("At 41.");
  expect(model.requests[0].system).toContain("Be dry.");
  expect(model.requests[1].lastToolResults[0].text).toMatch(/2026-03-14.*number 41/);
});

test("a Discord id that is written without quotes keeps every digit", async () => {
  const { load, run } = moving({
    "openclaw.json": `{ // Ann's id is 1111111111111111111
      channels: { discord: { token: 'key 2222222222222222222 x', allowFrom: [1234567890123456789] } } }`,
  });
  await run();
  expect(load().channels.discord).toMatchObject({
    token: "key 2222222222222222222 x",
    allowFrom: ["1234567890123456789"],
  });
});
