import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { NotFoundError, UsageError } from "../../src/lib/errors.ts";
import { getSetting, setSetting, unsetSetting } from "../../src/manage/config.ts";
import { scratchHome } from "../assistant/scratch.ts";

const FILE = ".nanobot/config.json";

function configWith(content: string | Uint8Array | object = {}, env = {}) {
  const home = scratchHome();
  const isText = typeof content === "string" || content instanceof Uint8Array;
  const file = home.write(FILE, isText ? content : JSON.stringify(content), 0o600);
  return {
    home,
    file,
    get: (key?: string, showSecrets = false) => getSetting(loadConfig({}, env), key, { showSecrets }).value,
    set: (key: string, text: string) => setSetting({}, key, text, env),
    unset: (key: string) => unsetSetting({}, key, env),
    text: () => home.read(FILE),
    json: () => JSON.parse(home.read(FILE)),
  };
}

describe("set", () => {
  test.each([
    ["agents.defaults.model", "123", "123"],
    ["transcription.language", "true", "true"],
    ["skills.entries.tides.env.PORT", "8080", "8080"],
    ["gateway.port", "8080", 8080],
    ["gateway.port", "${PORT}", "${PORT}"],
    ["agents.defaults.guestBudgetShare", "0.5", 0.5],
    ["tools.web.enable", "False", false],
    ["channels.telegram.allowFrom", '["123456789"]', ["123456789"]],
    ["modelPresets.fast", '{"model": "openai/x"}', { model: "openai/x" }],
    ["providers.openai.extraBody.reasoning.budget", "5", 5],
  ])("%s takes %s by its type", (key, typed, stored) => {
    const config = configWith({}, { PORT: "1" });
    config.set(key, typed);
    expect(key.split(".").reduce((value, part) => value[part], config.json())).toEqual(stored);
  });

  test("a name may hold dots", () => {
    const config = configWith({ modelPresets: { "gpt-4": { model: "a" } } });
    config.set("modelPresets.gpt-4.1.model", "b");
    config.set("modelPresets.gpt-4.1.maxTokens", "9");
    config.set("tools.mcpServers.api.example.com.headers.x.id", "c");
    config.set('tools.mcpServers."my.url".command', "d");
    config.set("tools.mcpServers.my.url.cwd", "e");
    expect(config.json()).toEqual({
      modelPresets: { "gpt-4": { model: "a" }, "gpt-4.1": { model: "b", maxTokens: 9 } },
      tools: { mcpServers: { "api.example.com": { headers: { "x.id": "c" } }, "my.url": { command: "d", cwd: "e" } } },
    });
    expect(config.get("modelPresets.gpt-4.1.model")).toBe("b");
    config.unset("modelPresets.gpt-4.1");
    expect(Object.keys(config.json().modelPresets)).toEqual(["gpt-4"]);
  });

  test("a key is edited as the file spells it, but two variables stay two", () => {
    const config = configWith({ tools: { mcp_servers: { a: { tool_timeout: 1, env: { MY_ID: "x" } } } } });
    expect(config.set("tools.mcpServers.a.toolTimeout", "2").key).toBe("tools.mcpServers.a.toolTimeout");
    config.set("tools.mcp_servers.a.env.MYID", "y");
    config.set("tools.mcp_servers.a.enabled_tools", "[]");
    expect(config.json()).toEqual({
      tools: { mcp_servers: { a: { tool_timeout: 2, env: { MY_ID: "x", MYID: "y" }, enabledTools: [] } } },
    });
  });

  test("comments, variables, encoding, line ends, permissions and a link are kept", () => {
    const home = scratchHome();
    const saved = (port: string) =>
      Buffer.from(`\ufeff{\r\n  // Bär\r\n  "gateway": { "host": "\${HOST}"${port} },\r\n}\r\n`, "utf16le");
    const real = home.write("dotfiles/bot.json", saved(""));
    chmodSync(real, 0o640);
    symlinkSync(real, home.path("bot.json"));
    setSetting({ config: home.path("bot.json") }, "gateway.port", "2", { HOST: "::1" });
    expect(readFileSync(real)).toEqual(saved(', "port": 2'));
    expect([statSync(real).mode & 0o777, lstatSync(home.path("bot.json")).isSymbolicLink()]).toEqual([0o640, true]);
  });

  test("a first config is private", () => {
    const home = scratchHome();
    setSetting({}, "gateway.port", "2", {});
    expect(statSync(home.path(FILE)).mode & 0o777).toBe(0o600);
  });

  test.each([
    ["gateway.prot", "1", "Did you mean gateway.port?"],
    ["timezone", "UTC", "Did you mean agents.defaults.timezone?"],
    ["providers.openai.apikye", "k", "Did you mean providers.openai.apiKey?"],
    ["gateway.colour", "1", "gateway has: host, port"],
    ["gateway..port", "1", "is not a key"],
    ["gateway.port", "high", "is a number"],
    ["gateway.port", "70000", "65535"],
    ["gateway.host", "${NOWHERE}", "NOWHERE}, which is not set"],
    ["gateway.host", "", "config unset gateway.host"],
    ["tools.web.enable", "yes", "true or false"],
    ["tools.exec.sandbox", "none", "ask"],
    ["skills.extraDirs", "~/skills", "Give it as JSON"],
    ["skills.extraDirs", "[a]", "not valid JSON"],
    ["skills.extraDirs.0", "a", "as a whole"],
    ["gateway", '{"prot": 1}', "Did you mean port?"],
    ["modelPresets.fast.maxTokens", "1", "whole section"],
    ["agents.defaults.workspace", "~", "contains the config"],
    ["providers.openai", '{"apiKey": "[secret]"}', "stands in for a secret"],
  ])("%s = %j is refused with the cause, and the file is untouched", (key, value, cause) => {
    const config = configWith("{} // mine");
    expect(() => config.set(key, value)).toThrow(cause);
    expect(() => config.set(key, value)).toThrow(UsageError);
    expect(config.text()).toBe("{} // mine");
  });

  test("a list that stands where a section should is not overwritten by a key", () => {
    const config = configWith({ channels: [{ telegram: { token: "t" } }] });
    expect(() => config.set("channels.discord.enabled", "true")).toThrow("channels has no keys");
    expect(config.unset("channels").remainingFaults).toEqual([]);
  });

  test("it warns of a model or provider that cannot be used, and of a secret that others can read", () => {
    const config = configWith();
    expect(config.set("agents.defaults.modelPreset", "fast").warnings).toEqual([expect.stringContaining("fast")]);
    config.unset("agents.defaults.modelPreset");
    expect(config.set("providers.antropic.apiKey", "k").warnings).toEqual([expect.stringContaining("mean anthropic?")]);
    chmodSync(config.file, 0o644);
    expect(config.set("providers.openai.apiKey", "sk-4f9a8b7c").warnings).toEqual([expect.stringContaining("chmod")]);
  });
});

test("a config with several faults is repaired one key at a time", () => {
  const config = configWith({
    gateway: { port: 70_000 },
    tools: { exec: { netwrk: false } },
    skills: { extra_dirs: ["a"], extraDirs: ["b"] },
  });
  expect(() => config.set("gateway.port", "80000")).toThrow("65535");
  expect(config.set("gateway.port", "1").remainingFaults).toHaveLength(2);
  expect(config.unset("tools.exec.netwrk").remainingFaults).toEqual([expect.stringContaining("set twice")]);
  expect(config.unset("skills.extra_dirs").remainingFaults).toEqual([]);
  expect(config.get("skills.extraDirs")).toEqual(["b"]);
});

test("unset brings back the default, and refuses a slip or a key that is required", () => {
  const config = configWith({ gateway: { port: 1 }, modelPresets: { fast: { model: "a" } } });
  expect([config.unset("gateway.port").changed, config.unset("gateway.port").changed]).toEqual([true, false]);
  expect(config.get("gateway.port")).toBe(18_790);
  expect(() => config.unset("gateway.prot")).toThrow("Did you mean gateway.port?");
  expect(() => config.unset("modelPresets.fast.model")).toThrow("whole section");
});

describe("get", () => {
  test("gives the value in force", () => {
    const config = configWith(
      { gateway: { port: "${PORT}" }, providers: { groq: { apiKey: "${GONE}" } } },
      { PORT: "81", OPENAI_API_KEY: "sk-4f9a8b7c" },
    );
    expect(config.get("gateway.port")).toBe(81);
    expect(config.get("tools.exec.timeout")).toBe(60);
    expect(config.get("agents.defaults.workspace")).toBe(config.home.workspace);
    expect(config.get("providers.openai.apiKey", true)).toBe("sk-4f9a8b7c");
    expect(() => config.get("agents.defaults.backgroundModel")).toThrow(NotFoundError);
    expect(() => config.get("providers.groq.apiKey")).toThrow("${GONE}, which is not set");
  });

  test("shows no secret, however short it is and wherever it stands, and hides nothing else", () => {
    const plain = ["-y", "@modelcontextprotocol/server-filesystem", "--port=80", "https://example.com:8443/a?b=c"];
    const config = configWith(
      {
        providers: {
          openai: {
            apiKey: "hush1",
            apiBase: "https://me:hush2@example.com/v1?key=hush3",
            extraBody: { auth: "hush4" },
          },
        },
        channels: { telegram: { token: "${TOKEN}", proxy: "socks5://me:hush6@localhost:1080" } },
        skills: { entries: { tides: { env: { PIN: "hush7", CITY: "Kiel" } } } },
        tools: {
          exec: { allowedEnvKeys: ["GITHUB_TOKEN"] },
          mcpServers: {
            a: { args: [...plain, "--api-key", "hush8", "--token=hush9", "Authorization: Bearer hush10"] },
            b: { url: "https://example.com/s/hush4f9a8b7c6d5e4f3a2b1c/mcp", headers: { Authorization: "hush11" } },
          },
        },
      },
      { TOKEN: "hush5", OTHER: "hush12" },
    );
    expect(JSON.stringify(config.get())).not.toContain("hush");
    expect(config.get("channels.telegram.token")).toBe("[secret]");
    expect(config.get("channels.telegram.token", true)).toBe("hush5");
    expect(config.get("channels.telegram.proxy")).toBe("socks5://me:[secret]@localhost:1080");
    expect(config.get("skills.entries.tides.env.CITY")).toBe("Kiel");
    expect(config.get("tools.exec.allowedEnvKeys")).toEqual(["GITHUB_TOKEN"]);
    expect(config.get("tools.mcpServers.a.args")).toEqual(expect.arrayContaining(plain));
  });
});
