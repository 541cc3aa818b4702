import { onTestFinished } from "vitest";
import { originOf } from "../../../src/assistant/access/roles.ts";
import { closeAssistant, openLiveAssistant } from "../../../src/assistant/app.ts";
import { workFromText } from "../../../src/assistant/commands/commands.ts";
import { openQueue } from "../../../src/assistant/queue/queue.ts";
import { planJob, storeJob } from "../../../src/assistant/schedule/jobs.ts";
import { openSchedule } from "../../../src/assistant/schedule/schedule.ts";
import { loadConfig } from "../../../src/config/config.ts";
// The real assistant, queue and schedule in this process, with a clock that the test moves.
import { watchConfig } from "../../../src/config/watch.ts";
import { silentLogger } from "../../../src/lib/log.ts";
import { manage } from "../../../src/manage/operations.ts";
import { listJobs, runsOf } from "../../../src/store/jobs.ts";
import { openStore } from "../../../src/store/open.ts";
import { savePerson, setRole } from "../../../src/store/people.ts";
import { ServerPool } from "../../../src/tools/mcp/pool.ts";
import { merge, terminalWorld } from "../../e2e/world.ts";
import { call } from "../../fakes/script.ts";

export const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
export const START = Date.parse("2027-03-01T12:00Z");

const person = (id: string, name: string, role: "owner" | "guest", group?: string) =>
  originOf({ channel: "telegram", chat: group ?? id, group: Boolean(group) }, { id, name }, role);

export const owner = person("1", "Alice", "owner");
export const guest = person("2", "Bob", "guest");
export const ownerInGroup = person("1", "Alice", "owner", "-9");
export const guestInGroup = person("2", "Bob", "guest", "-9");

export async function startBot(more = {}) {
  const settings = {
    channels: { telegram: { enabled: true, allowFrom: ["1"] } },
    agents: { defaults: { timezone: "UTC" } },
  };
  const { model, home } = await terminalWorld({ config: merge(settings, more) });
  const place = { config: home.path(".nanobot/config.json"), workspace: home.workspace };
  const load = () => loadConfig(place, home.env);
  const config = load();
  const shared = { db: openStore(config), log: silentLogger, servers: new ServerPool(), manage };
  const assistant = await openLiveAssistant(config, watchConfig(config, place, load), shared);
  const { db } = assistant;
  savePerson(db, "telegram", guest.sender, "2");
  setRole(db, "telegram", "2", "guest");

  const clock = { now: START };
  const sent: { chat: string; text: string; at: number }[] = [];
  const asked: string[] = [];
  const approvals: string[] = [];
  const queue = openQueue(assistant, {
    post: ({ address }, { text }) => void sent.push({ chat: address.chat, text, at: clock.now }),
    watch: () => ({ show() {}, end() {} }),
    ask: async (_origin, { detail }) => (asked.push(detail), approvals.shift() ?? "no"),
    download: () => Promise.reject(new Error("no attachments")),
    maxUploadBytes: () => 2 ** 20,
  });
  const control = new AbortController();
  let schedule = openSchedule(assistant, queue, control.signal);
  onTestFinished(async () => {
    control.abort();
    await Promise.all([schedule.idle(), queue.close(0)]);
    await closeAssistant(assistant);
  });

  const tick = (at: number) => schedule.tick((clock.now = at));
  async function goTo(at: number) {
    await tick(at);
    await schedule.idle();
    await queue.idle();
  }
  async function say(text: string, origin = owner) {
    queue.submit(workFromText(origin, text));
    await queue.idle();
  }
  await goTo(START);

  return {
    model,
    home,
    config,
    db,
    assistant,
    queue,
    clock,
    sent,
    asked,
    approvals,
    say,
    /** Sets the clock, without waiting for what that starts. */
    tick,
    goTo,
    async pass(step: number, times = 1) {
      for (let count = 0; count < times; count++) await goTo(clock.now + step);
    },
    restart: () => void (schedule = openSchedule(assistant, queue, control.signal)),
    async add(request: object) {
      const job = await planJob(config, { origin: owner, message: "Tea", ...request }, clock.now);
      storeJob(db, job);
      return job;
    },
    jobs: () => listJobs(db),
    runs: ({ id }: { id: string }) => runsOf(db, id).toReversed(),
    texts: (chat = "1") => sent.filter((each) => each.chat === chat).map(({ text }) => text),
    /** What the cron tool answers in that person's turn. */
    async cron(input: object, origin = owner) {
      model.reply(call("cron", input), "ok");
      await say("Please.", origin);
      sent.pop();
      return model.requests.at(-1).lastToolResults[0].text;
    },
  };
}
