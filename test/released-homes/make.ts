// Has a released nanobot write a home, and packs it as a fixture. See README.md.
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { create } from "tar";
import { startAnthropic } from "../fakes/anthropic.ts";
import { createHome, repo } from "../fakes/home.ts";
import { png } from "../fakes/images.ts";
import { call, hang } from "../fakes/script.ts";
import { BOB, startTelegram } from "../fakes/telegram.ts";

const [bin, name] = process.argv.slice(2);
if (!bin || !name) throw new Error("Usage: node scripts/run.mjs test/released-homes/make.ts BIN NAME");

const [model, telegram] = [await startAnthropic(), await startTelegram()];
const config = { gateway: { port: 0 }, channels: { telegram: telegram.config } };
const home = createHome({ bin: resolve(bin), env: model.env, config });
const [alice, bob, family] = [telegram.direct(), telegram.direct(BOB), telegram.group()];

async function run(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await home.run(args);
  if (code !== 0) throw new Error(`${args.join(" ")}: ${stderr}`);
  return stdout;
}

// Two versions of a skill and of the memory, and a conversation in the terminal in which a tool shows an image.
home.skill("tides", "---\ndescription: Tide times.\n---\nUse the old table.\n");
home.write(join(home.workspace, "chart.png"), png(24, 12));
model.reply(call("read_file", { path: "chart.png" }), "The chart is black.");
await run("agent", "-m", "Look at the chart. 潮汐 🌊");
home.skill("tides", "---\ndescription: Tide times.\n---\nUse the new table.\n");
model.reply(call("edit_file", { path: "memory/MEMORY.md", old_text: "", new_text: "The boat is Marlin." }), "Saved.");
await run("agent", "-m", "Remember my boat.");
await run("cron", "add", "--name", "Harbour", "-m", "Check the harbour", "--cron", "0 9 29 2 *", "--tz", "Europe/Oslo");

const gateway = home.start(["gateway"]);
await telegram.connected();
model.reply("A fine cat.");
alice.photo(png(16, 16), { caption: "my cat" });
await alice.sees("A fine cat.");
model.reply(call("cron", { action: "add", kind: "reminder", message: "Renew it", at: "2099-01-01 09:00" }), "Set.");
alice.send("Remind me to renew the mooring.");
await alice.sees("Set.");

bob.send("Let me in.");
await run("pairing", "approve", /\w{4}-\w{4}/.exec((await bob.sees("pairing code")).text)![0]);
model.reply("Hello, Bob.");
bob.send("I am Bob, and I like herring.");
await bob.sees("Hello, Bob.");

// The gateway is killed with an answer unsent, a turn under way, and a message waiting behind that turn.
const sent = telegram.callsTo("sendMessage").length;
telegram.inject("sendMessage", { status: 500, times: Infinity });
model.reply("Dinner is at seven.", hang());
family.send(`@${telegram.bot.username} When is dinner?`);
await gateway.prints("A reply is waiting");
await gateway.until(() => telegram.callsTo("sendMessage").length > sent);
alice.send("Is the cat asleep?");
await gateway.until(() => model.requests.at(-1)!.lastUserText.includes("asleep"));
const polls = telegram.callsTo("getUpdates").length;
alice.send("And is it fed?");
await gateway.until(() => telegram.callsTo("getUpdates").length > polls);
await gateway.kill("SIGKILL");

// What the release itself says of this home, for a later version to be compared with.
const said = {
  home: home.dir,
  sessions: JSON.parse(await run("sessions", "list", "--json")),
  jobs: JSON.parse(await run("cron", "list", "--json")),
  people: JSON.parse(await run("pairing", "list", "--json")),
  usage: JSON.parse(await run("usage", "--json", "--by", "conversation", "--days", "36500")),
};
const folder = join(repo, "test/released-homes");
writeFileSync(join(folder, `${name}.json`), `${JSON.stringify(said, null, 2)}\n`);
const filter = (path: string) => !/config\.json$|\/locks$/.test(path);
await create({ file: join(folder, `${name}.tgz`), cwd: home.dir, gzip: true, portable: true, filter }, [".nanobot"]);

await home.remove();
await Promise.all([model.close(), telegram.close()]);
