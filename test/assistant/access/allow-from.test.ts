import { expect, test } from "vitest";
import { checkSettings } from "../../../src/config/config.ts";
import { openDatabase } from "../../../src/store/database.ts";
import { savePerson } from "../../../src/store/people.ts";
import { telegramWorld } from "../../e2e/world.ts";

const ANNA = { id: 2001, first_name: "Anna", username: "Anna" };
const NAMESAKE = { id: 2002, first_name: "Anna", username: "anna" };

const check = (channels: object) => () => checkSettings({ channels }, {});
const byName = () => telegramWorld({ config: { channels: { telegram: { allowFrom: ["@anna"] } } } });

test.each(["1001 1002", "", "@", "@1001", "-1001234", "+491701234567", "0171", "Anna Smith", "t.me/anna", "anna|1001"])(
  "the allowFrom entry %j can match nobody, and the error names it",
  (entry) => {
    const error = `channels.telegram.allowFrom.1: ${JSON.stringify(entry)} can match nobody`;
    expect(check({ telegram: { allowFrom: ["7", entry] } })).toThrow(error);
  },
);

test("each platform has its own rule, and a list in one entry is shown taken apart", () => {
  expect(check({ telegram: { allowFrom: ["*", 1001, " 1002 ", "1003|anna", "@Anna_B", "anna"] } })).not.toThrow();
  expect(check({ discord: { allowFrom: ["800000000000000001", "a.b"] } })).not.toThrow();
  expect(check({ telegram: { allowFrom: ["800000000000000001"] } })).toThrow("can match nobody");
  expect(check({ telegram: { allowFrom: ["a.b"] } })).toThrow("can match nobody");
  expect(check({ discord: { allowFrom: ["anna#1234"] } })).toThrow("can match nobody");
  expect(check({ discord: { allowChannels: ["#general"] } })).toThrow('"#general" can match no channel');
  for (const entry of ["1001, 1002", "1001|1002"]) {
    expect(check({ telegram: { allowFrom: [entry] } })).toThrow('an entry of their own: "1001", "1002"');
  }
});

test("a listed name stays with the first person who had it, also once they have given it up", async () => {
  const { model, telegram, gateway } = await byName();
  await gateway();
  model.reply("First.", "Second.");
  telegram.direct(ANNA).send("hi");
  await telegram.direct(ANNA).sees("First.");
  telegram.direct({ ...ANNA, username: "renamed" }).send("still me");
  await telegram.direct(ANNA).sees("Second.");

  telegram.direct(NAMESAKE).send("hi");
  expect((await telegram.direct(NAMESAKE).sees(/./)).text).toContain("pairing code");
});

test("a listed name belongs to the person who was stored with it before names were tied", async () => {
  const { home, telegram, gateway } = await byName();
  const db = openDatabase(home.path(".nanobot/config.db"));
  savePerson(db, "telegram", { id: String(ANNA.id), name: "Anna", username: "Anna" }, String(ANNA.id));
  db.close();
  await gateway();
  telegram.direct(NAMESAKE).send("hi");
  expect((await telegram.direct(NAMESAKE).sees(/./)).text).toContain("pairing code");
  await telegram.direct(ANNA).sees("wants to talk to me");
});
