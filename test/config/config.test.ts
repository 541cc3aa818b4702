import { statSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { maskedEvents } from "../../src/assistant/turn/progress.ts";
import { loadConfig } from "../../src/config/config.ts";
import { findSecrets } from "../../src/config/secrets.ts";
import { UsageError } from "../../src/lib/errors.ts";
import { requireAccess, resolveModel } from "../../src/models/resolve.ts";
import { editConfig } from "../../src/store/config-file.ts";
import { scratchHome } from "../assistant/scratch.ts";

const FILE = ".nanobot/config.json";

function load(content: string | Uint8Array | object, env = {}) {
  scratchHome().write(
    FILE,
    typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content),
  );
  return loadConfig({}, env);
}

const clean = '{\n  "channels": { "telegram": { "allowFrom": ["7"] } },\n  "gateway": { "port": 9 }\n}\n';

test.each([
  ["as it is", clean],
  ["with a BOM and CRLF", `\ufeff${clean.replaceAll("\n", "\r\n")}`],
  ["as UTF-16", Buffer.from(`\ufeff${clean}`, "utf16le")],
  ["with comments and trailing commas", clean.replace('["7"]', '["7",], // me\n').replace("9 }", "9, /* mine */ },")],
  ["in snake case, with a number for an id", clean.replace("allowFrom", "allow_from").replace('"7"', "7")],
  ["with capitals and a quoted port", clean.replace("channels", "Channels").replace("9", '"9"')],
  ["with a variable", clean.replace('"7"', '"${ME}"')],
])("a config reads the same %s", (_, content) => {
  const config = load(content, { ME: "7" });
  expect([config.channels.telegram.allowFrom, config.gateway.port, config.findings.warnings]).toEqual([["7"], 9, []]);
});

test.each([
  ['{\n  "a": 1\n  "b": 2\n}', "line 3, column 3: comma expected"],
  ["{ “agents”: {} }", "straight double quotes"],
  ["[]", "expected object"],
  [{ tools: { exec: { sandbox: "docker" } } }, "tools.exec.sandbox"],
  [{ tools: { exec: { denyPatterns: ["("] } } }, "denyPatterns.0: is not a valid regular expression"],
  [{ tools: { exec: { netwrok: false } } }, "Did you mean network?"],
  [{ channels: { discord: { groupPolicy: "allowlist" } } }, "channels.discord.groupPolicy"],
  ['{"channels":{"discord":{"allowFrom":[123456789012345678901]}}}', "in quotes"],
  [{ channels: { telegram: { allowFrom: ["1"], allow_from: ["2"] } } }, "set twice"],
  ['{"tools":{"exec":{"network":false}},\n"tools":{}}', "line 2"],
  [{ agents: { defaults: { timezone: "Mars/Base" } } }, "IANA"],
  [{ agents: { defaults: { model: "${NOPE}" } } }, "Export NOPE"],
  [{ agents: { defaults: { workspace: "~" } } }, "contains the config"],
])("%j stops the start, and says why", (content, cause) => {
  expect(() => load(content)).toThrow(UsageError);
  expect(() => load(content)).toThrow(cause);
});

test("a misspelt key is named with a suggestion, and lets nobody in", () => {
  const config = load({ channels: { telegram: { alowFrom: ["*"] } } });
  expect(config.findings.warnings).toEqual(["Unknown key channels.telegram.alowFrom. Did you mean allowFrom?"]);
  expect(config.channels.telegram.allowFrom).toEqual([]);
});

test("Python nanobot's keys are quiet at their defaults, and listed when they are in use", () => {
  const config = load({
    agents: {
      defaults: {
        temperature: 0.1,
        modelPreset: null,
        botName: "Marvin",
        dream: { enabled: true, modelOverride: null },
      },
    },
    channels: { matrix: { enabled: true }, qq: { enabled: false, port: 993 }, telegram: { proxy: "" } },
    providers: { openai: { apiKey: null, apiType: "auto" } },
    tools: { restrictToWorkspace: false, exec: { sandbox: "" } },
  });
  expect(config.findings).toMatchObject({ warnings: [], unsupported: ["agents.defaults.botName", "channels.matrix"] });
  expect(config.tools.exec.sandbox).toBe("auto");
});

test("a missing key says where to put one, or which variable is not set", () => {
  const check = (config: ReturnType<typeof load>) => () => requireAccess(config, resolveModel(config).endpoint);
  expect(check(load({}))).toThrow(/providers\.anthropic\.apiKey in .*config\.json, or export ANTHROPIC_API_KEY/);
  expect(check(load({ providers: { anthropic: { apiKey: "${MY_KEY}" } } }))).toThrow("${MY_KEY}, which is not set");
});

test("a rewrite keeps comments, variables, unknown keys and the user's spelling, and is private", () => {
  const home = scratchHome();
  const text =
    '{\n  // mine\n  "mystery": 1,\n  "providers": { "anthropic": { "api_key": "${TEST_KEY}" } },\n  "agents": { "defaults": { "disabled_skills": [] } }\n}';
  const file = home.write(FILE, text, 0o644);
  editConfig(
    { config: file, state: home.path(".nanobot/config.state") },
    { "agents.defaults.disabledSkills": ["tides"] },
  );
  expect(home.read(FILE)).toMatch(/\/\/ mine[^]*"mystery"[^]*\$\{TEST_KEY\}[^]*"disabled_skills": \[\s*"tides"/);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(() =>
    editConfig({ config: file, state: home.path(".nanobot/config.state") }, { "gateway.port": "high" }),
  ).toThrow("gateway.port");
  expect(home.read(FILE)).not.toContain("high");
});

test("two configs in one folder share nothing", () => {
  const home = scratchHome({});
  const [first, second] = [loadConfig({}).paths, loadConfig({ config: home.write(".nanobot/work.json", "{}") }).paths];
  for (const place of ["database", "state", "workspace"] as const) expect(first[place]).not.toBe(second[place]);
  expect(() => loadConfig({ config: home.path("typo.json") })).toThrow("There is no config at");
});

test("the current folder is the project, unless it holds or lies in what must stay private", () => {
  const home = scratchHome({});
  home.write("app/x", "");
  symlinkSync(home.path(".nanobot"), home.path("door"));
  const projects = ["app", ".", "/", "..", ".nanobot", "door", "/usr", "deleted"].map(
    (cwd) => loadConfig({ cwd: home.path(cwd) }).paths.project,
  );
  expect(projects).toEqual([home.path("app"), ...Array.from({ length: 7 })]);
});

test("a secret is masked in a stream, wherever the pieces are cut", () => {
  const env = { PASSWORD: "two words\n密码 two", TOKEN: "two-two-two" };
  const secrets = findSecrets(load({ skills: { entries: { trips: { env } } } }));
  const text = `two ${env.PASSWORD}${env.TOKEN} and ${env.TOKEN} tw`;
  for (let size = 1; size < text.length; size++) {
    let shown = "";
    const show = maskedEvents(secrets, (event) => (shown += event.type === "text" ? event.delta : ""));
    for (let at = 0; at < text.length; at += size) show({ type: "text", delta: text.slice(at, at + size) });
    show({ type: "message", message: { role: "assistant", content: [] } });
    expect(shown).toBe("two [secret:PASSWORD][secret:TOKEN] and [secret:TOKEN] tw");
  }
});

test("secrets are masked however they are quoted, and ordinary granted values are not", () => {
  const env = { CITY: "Amsterdam", DB: "postgres://u:p4ss@db/x", PASSWORD: 'a"b c/d$&' };
  const { mask } = findSecrets(
    load({ skills: { entries: { trips: { env } } }, channels: { telegram: { token: "123:abcdef" } } }),
  );
  const text = [
    env.CITY,
    env.DB,
    JSON.stringify(env.PASSWORD),
    encodeURIComponent(env.PASSWORD),
    "/bot123:abcdef/getMe",
  ].join(" ");
  expect(mask(text)).toMatch(
    /^Amsterdam \[secret:DB\] "\[secret:PASSWORD\S*\]" \[secret:PASSWORD\S*\] \/bot\[secret:telegram.token\]\/getMe$/,
  );
});
