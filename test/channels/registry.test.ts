import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseAllowEntry } from "../../src/channels/allow-from.ts";
import { CHANNELS, channelNames } from "../../src/channels/registry.ts";
import { checkSettings, type Config } from "../../src/config/config.ts";
import { conversationAt } from "../../src/domain/channel.ts";
import { connectionSettings } from "../../src/gateway/open-channel.ts";
import { pager } from "../fakes/pager/definition.ts";

const sources = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));

/** `EMAIL` in a pattern is the name of an environment variable, and git knows its user by a name and an email. */
const wordsOf = (file: string) =>
  readFileSync(`src/${file}`, "utf8").replace(/\|EMAIL\b|(name\||user\.|name and )email/g, "");

test.each(CHANNELS)("only its folder, the registry and the importer name $label", ({ name }) => {
  // The list of Python nanobot's keys names its channels too, and the skill search knows them as everyday words.
  const mayName = new RegExp(
    `^(channels/(${name}/|registry)|manage/import/|config/python-|skills/(glossary-words|topics))`,
  );
  const naming = sources.filter((file) => new RegExp(name, "i").test(wordsOf(file)));
  expect(naming.filter((file) => !mayName.test(file))).toEqual([]);
});

test.each(channelNames())("the definition of %s loads no library but zod, and none of its channel's code", (name) => {
  const imports = readFileSync(`src/channels/${name}/definition.ts`, "utf8").match(
    /(?<=^import (?!type)[^;]*from ")[^"]+/gm,
  )!;
  expect(imports).toContain("../definition.ts");
  expect(imports.filter((path) => path !== "zod" && !path.startsWith("../"))).toEqual([]);
});

test("an id is never read as a user name, however it is written", () => {
  expect(parseAllowEntry(pager.ids, "U024BE7LH")).toEqual({ kind: "id", id: "U024BE7LH" });
  for (const entry of ["@U024BE7LH", "u024be7lh"]) expect(parseAllowEntry(pager.ids, entry)).toBeUndefined();
  expect(parseAllowEntry(pager.ids, "@Anna")).toEqual({ kind: "name", name: "anna" });
  expect(parseAllowEntry(pager.ids, "a|b@X.org")).toEqual({ kind: "id", id: "a|b@x.org" });
});

test("different places are different conversations, and ids of digits are kept as they are", () => {
  const places = [["a:topic:b"], ["a", "b"], ["a:topic", "b"], ["a", "topic:b"], ["a#b"], ["a%23b"]];
  const ids = places.map(([chat, thread]) => conversationAt({ channel: "x", chat, thread, group: true }));
  expect(new Set(ids).size).toBe(places.length);
  expect(ids.join()).not.toContain("#");
  expect(conversationAt({ channel: "telegram", chat: "-100", thread: "7", group: true })).toBe("telegram:-100:topic:7");
});

test("only a setting that the connection reads counts as a change of it", () => {
  const connection = (telegram: object) =>
    connectionSettings(checkSettings({ channels: { telegram } }, {})[0] as Config, "telegram");
  const before = connection({ token: "a" });
  expect(connection({ token: "a", allowFrom: ["1"], streaming: false, groupPolicy: "open" })).toEqual(before);
  expect(connection({ token: "b" })).not.toEqual(before);
});
