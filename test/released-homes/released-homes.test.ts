// What released versions stored must open whole. README.md says how the fixtures are made.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { extract } from "tar";
import { describe, expect, test } from "vitest";
import { connect } from "../../src/store/database.ts";
import { GATEWAY_LOCK, tryLock } from "../../src/store/lock.ts";
import { telegramWorld } from "../e2e/world.ts";
import { png } from "../fakes/images.ts";
import { call, echo } from "../fakes/script.ts";
import { BOB } from "../fakes/telegram.ts";

const FORMATS = ["format-5"];

/** Unpacks a fixture as if it had been written in this scratch home. It is still in its old format afterwards. */
async function openReleasedHome(format: string) {
  const world = await telegramWorld();
  const { home } = world;
  const fixture = join(import.meta.dirname, format);
  const said = JSON.parse(readFileSync(`${fixture}.json`, "utf8"));
  await extract({ file: `${fixture}.tgz`, cwd: home.dir });
  const db = connect(home.path(".nanobot/config.db"));
  const columns = db.all<{ table: string; column: string }>(
    `SELECT t.name AS "table", c.name AS "column" FROM pragma_table_list t, pragma_table_info(t.name) c
     WHERE t.type = 'table' AND c.type = 'TEXT' AND t.name NOT LIKE 'sqlite%'`,
  );
  db.exec("PRAGMA foreign_keys = OFF");
  for (const { table, column } of columns) {
    db.run(`UPDATE ${table} SET "${column}" = replace("${column}", ?, ?)`, said.home, home.dir);
  }
  db.close();
  async function json(...args: string[]) {
    const { stdout, stderr } = await home.run([...args, "--json"]);
    if (!stdout) throw new Error(stderr);
    return JSON.parse(stdout);
  }
  return { ...world, said, json };
}

describe.each(FORMATS)("a home in %s", (format) => {
  test("has the conversations, jobs, people and usage that the release listed", async () => {
    const { said, json, home } = await openReleasedHome(format);
    expect(await json("sessions", "list")).toMatchObject(said.sessions);
    expect(await json("cron", "list")).toMatchObject(said.jobs);
    expect(await json("pairing", "list")).toMatchObject(said.people);
    expect(await json("usage", "--by", "conversation", "--days", "36500")).toMatchObject(said.usage);

    const db = connect(home.path(".nanobot/config.db"));
    expect(db.all("PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
    expect(db.all("PRAGMA foreign_key_check")).toEqual([]);
    db.close();
  });

  test("is not upgraded while the release's own gateway holds it", async () => {
    const { home } = await openReleasedHome(format);
    const release = tryLock(home.path(".nanobot/config.state"), GATEWAY_LOCK)!;
    const commands = [["sessions", "list"], ["console"], ["status"]];
    const [sessions, link, status] = await Promise.all(commands.map((args) => home.run(args))).finally(release);
    for (const refused of [sessions, link]) {
      expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("older version") });
    }
    expect(status.stdout).toContain("older version");
    // What the database holds is unknown, and not nothing.
    expect(status.stdout).not.toMatch(/jobs +none|\$0\.00|\d owner/);
    expect((await home.run(["sessions", "list"])).code).toBe(0);
  });

  test("has its versions, which can be brought back", async () => {
    const { json, home } = await openReleasedHome(format);
    expect(await json("skills", "history", "tides")).toMatchObject([{ number: 2 }, { number: 1 }]);
    expect((await json("history", "MEMORY.md", "2")).diff).toContain("+The boat is Marlin.");
    expect((await home.run(["skills", "rollback", "tides", "1"])).code).toBe(0);
    expect(home.read(".nanobot/workspace/skills/tides/SKILL.md")).toContain("Use the old table.");
  });

  test("goes on with a conversation, with its tool's image, and can search the others", async () => {
    const { model, ask } = await openReleasedHome(format);
    model.reply(call("recall", { query: "mooring" }), "Found it.");
    expect((await ask("What did I want to renew?")).stdout).toBe("Found it.\n");

    const [first, second] = model.requests;
    for (const words of ["Look at the chart. 潮汐 🌊", "The chart is black.", "Remember my boat."]) {
      expect(first.text).toContain(words);
    }
    expect(JSON.stringify(first.body)).toContain(png(24, 12).toString("base64"));
    expect(second.lastToolResults[0].text).toContain("Remind me to renew the mooring.");
    expect(model.rejections).toEqual([]);
  });

  test("sends the answer that was waiting, and answers the messages that were", async () => {
    const { model, telegram, chat, gateway } = await openReleasedHome(format);
    const [family, bob] = [telegram.group(), telegram.direct(BOB)];
    model.respond(echo);
    await gateway();
    await Promise.all([family.sees("Dinner is at seven."), chat.sees("And is it fed?")]);
    // A new fake counts its messages from 1 again, and the home remembers the ids that it has seen.
    for (let id = 0; id < 20; id++) bob.send("/help");
    bob.send("What do I like?");
    await bob.sees("re: What do I like?");

    const about = (words: string) => model.requests.findLast(({ lastUserText }) => lastUserText.includes(words))!;
    expect(family.texts).toEqual(["Dinner is at seven."]);
    expect(about("is it fed").messages.filter(({ role, text }) => role === "user" && /asleep/.test(text))).toHaveLength(
      1,
    );
    expect(JSON.stringify(about("is it fed").body)).toContain(png(16, 16).toString("base64"));
    expect(about("What do I like").text).toContain("I like herring");
    expect(about("What do I like").text).not.toContain("Marlin");
    expect([model.rejections, telegram.rejections]).toEqual([[], []]);
  });
});
