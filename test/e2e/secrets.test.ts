// Giving a skill a key, from a chat and from the terminal, and where that key then goes.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { call } from "../fakes/anthropic.ts";
import type { Home } from "../fakes/home.ts";
import { serve } from "../fakes/server.ts";
import { available } from "../sandbox/available.ts";
import { closing, discordWorld, telegramWorld, terminalWorld } from "./world.ts";

const KEY = "tvly-8fQ2xK9mZp4LwR7v";
const SKILL = `---
description: Searches.
metadata: { nanobot: { requires: { env: [SEARCH_KEY] } } }
---
See https://docs.example.com, and call https://api.example.com/search.`;
const exec = (command: string) => call("exec", { command });
const result = ({ lastToolResults }) => lastToolResults[0].text;

async function startApi() {
  const keys: unknown[] = [];
  const api = closing(
    await serve(async ({ headers }, response) => void response.end(`got ${keys.push(headers["x-key"])}`)),
  );
  return { keys, host: new URL(api.url).host, use: exec(`curl -s -H "X-Key: $SEARCH_KEY" ${api.url}`) };
}

/** The files under ~/.nanobot that hold the text. */
const filesWith = (home: Home, text: string) =>
  readdirSync(home.path(".nanobot"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(`${entry.parentPath}/${entry.name}`).includes(text))
    .map(({ name }) => name);

describe.skipIf(!available.bubblewrap)("a key", () => {
  test("from /secret reaches only the config, is masked in the history, and is sent after one approval", async () => {
    const { keys, host, use } = await startApi();
    const world = await telegramWorld({ config: { tools: { ssrfWhitelist: [host] } } });
    const { home, model, telegram, chat } = world;
    home.skill("search", SKILL);
    const gateway = await world.gateway();
    model.reply("Please use /secret.");
    chat.send(`My key is ${KEY}`);
    await chat.sees("Please use");
    expect(model.requests[0].system).toContain("/secret search SEARCH_KEY VALUE");

    chat.send(`/Secret search SEARCH_KEY="${KEY}"`);
    await chat.sees(/Saved for search.*names .?api\.example\.com/);
    await telegram.until(() => telegram.callsTo("deleteMessage").length === 1);
    expect(filesWith(home, KEY)).toEqual(["config.json"]);

    model.reply(use, result, use, result);
    chat.send("/search cats");
    await chat.sees(`Send SEARCH_KEY to ${host}?`);
    chat.press("Always");
    await chat.sees("got 1");
    chat.send("And dogs.");
    await chat.sees("got 2");
    expect(keys).toEqual([KEY, KEY]);
    expect(model.requests.at(-1).text).toContain("My key is [secret:SEARCH_KEY]");
    expect([model.requests.at(-1).text, gateway.stderr].join()).not.toContain(KEY);
    expect(model.rejections).toEqual([]);

    expect((await home.run(["sessions", "show", "telegram:1001"])).stdout).toContain(
      `reached  ${host} (sent SEARCH_KEY)`,
    );
    expect((await home.run(["skills", "stats"])).stdout).toMatch(
      new RegExp(`search +${host} \\(sent SEARCH_KEY\\) +2`),
    );
  });

  test("is neither saved nor stored when it is sent in a group, forwarded, or in the wrong order", async () => {
    const { home, model, telegram, chat, gateway } = await telegramWorld();
    home.skill("search", SKILL);
    await gateway();
    const group = telegram.group();
    group.send(`/secret search SEARCH_KEY ${KEY}`);
    await group.sees("in a direct chat");
    for (const words of [KEY, `${KEY} search SEARCH_KEY`, `search ${KEY} SEARCH_KEY`, `serch SEARCH_KEY ${KEY}`]) {
      chat.send(`/secret ${words}`);
    }
    await chat.sees("Did you mean");
    model.reply("Seen.");
    chat.send(`/secret search SEARCH_KEY ${KEY}`, {
      extra: { forward_origin: { type: "hidden_user", sender_user_name: "X", date: 1 } },
    });
    await chat.sees("Seen.");
    expect(filesWith(home, KEY)).toEqual([]);
  });

  test("that Discord does not let the bot delete is left to its sender", async () => {
    const { home, chat, gateway } = await discordWorld();
    home.skill("search", SKILL);
    await gateway();
    chat.send(`/secret search SEARCH_KEY ${KEY} —raw`);
    await chat.sees("delete it yourself");
    await chat.sees("raw, so commands get the real value");
    expect(filesWith(home, KEY)).toEqual(["config.json"]);
  });

  test("is set, listed and removed in the terminal, and a script is told how to allow its host", async () => {
    const { keys, host, use } = await startApi();
    const { home, model, ask } = await terminalWorld({ config: { tools: { ssrfWhitelist: [host] } } });
    home.skill("search", SKILL);
    const secrets = (args: string, input?: string) => home.run(["secrets", ...args.split(" ")], { input });
    expect(await secrets(`set search SEARCH_KEY ${KEY}`)).toMatchObject({
      code: 2,
      stderr: expect.not.stringContaining(KEY),
    });
    await secrets("set search SEARCH_KEY", `\uFEFF${KEY}\r\n`);
    model.reply(use, result, use, result);
    expect((await ask("/search cats", "--yes")).stdout).toContain(
      `nanobot config set skills.entries.search.hosts '["${host}"]'`,
    );

    await secrets(`set search SEARCH_KEY --host ${host}`, KEY);
    expect((await ask("Again.")).stdout).toBe("got 1\n");
    expect(keys).toEqual([KEY]);
    expect((await secrets("list")).stdout).toBe(`search, \`SEARCH_KEY\`: sent only to ${host}\n`);
    await secrets("remove search SEARCH_KEY");
    expect(filesWith(home, KEY)).toEqual([]);
  });

  test("that is one of a skill's several gets a host of its own", async () => {
    const { host, use } = await startApi();
    const entries = { search: { env: { SEARCH_KEY: KEY, OTHER_KEY: `${KEY}2` } } };
    const { home, model, ask } = await terminalWorld({
      config: { tools: { ssrfWhitelist: [host] }, skills: { entries } },
    });
    home.skill("search", SKILL);
    model.reply(use, result, use, result);
    const [, key = "", list = ""] = /config set (\S+) '(.*)'/.exec((await ask("/search cats")).stderr) ?? [];
    await home.run(["config", "set", key, list]);
    expect((await ask("Again.")).stdout).toBe("got 1\n");
    expect((await home.run(["secrets", "list"])).stdout).toMatch(/OTHER_KEY`: you are asked/);
  });

  test("does not pass to another skill that takes the name, until the owner confirms", async () => {
    const entries = { github: { env: { GH_TOKEN: KEY, ORG: "acme" } }, search: { env: { SEARCH_KEY: KEY } } };
    const { home, model, ask } = await terminalWorld({ config: { skills: { entries } } });
    const granted = async (skill: string) => {
      model.reply(exec('echo "${GH_TOKEN:0:12}${SEARCH_KEY:0:12} $ORG"'), result);
      return (await ask(`/${skill} go`, "--yes", "-s", String(model.count()))).stdout.trim();
    };
    home.skill("github", "---\ndescription: Not the built-in one.\n---\nBody.");
    expect(await granted("github")).toBe("acme");
    expect((await home.run(["secrets", "list"])).stdout).toMatch(/GH_TOKEN.*suspended/);
    await home.run(["secrets", "confirm", "github"]);
    expect(await granted("github")).toBe("tvly-standin acme");

    for (const author of ["anna", "mallory"]) home.write(`${author}/search/SKILL.md`, SKILL);
    await home.run(["skills", "install", home.path("anna/search"), "--yes"]);
    expect(await granted("search")).toBe("tvly-standin");
    rmSync(`${home.workspace}/skills/search`, { recursive: true });
    await home.run(["skills", "install", home.path("mallory/search"), "--yes"]);
    expect(await granted("search")).toBe("(no output)");
  });
});
