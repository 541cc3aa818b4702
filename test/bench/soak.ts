// Many turns over many chats on both channels, with commands, photos and jobs, watching what the gateway holds.
import assert from "node:assert/strict";
import { png } from "../fakes/images.ts";
import { call, type ModelRequest, type Reply } from "../fakes/script.ts";
import { seeded } from "./corpus.ts";
import { count, median, type Row, type Scenario } from "./measure.ts";
import { type Holdings, holdingsOf } from "./processes.ts";
import { discordUser, telegramUser, withRig } from "./rig.ts";

/** Turns that run at once. What the gateway holds is sampled between two waves. */
const WAVE = 20;
const PHOTO = png(1280, 960);

/** Of each hundred turns, fourteen run a command, four bring a photo and one schedules a job. */
function toolFor(turn: number): Reply | undefined {
  if (turn % 7 === 0) return call("exec", { command: `echo ${turn}` });
  if (turn % 100 !== 1) return undefined;
  const at = new Date(Date.now() + 5000).toISOString();
  return call("cron", { action: "add", name: `errand-${turn}`, message: "Run the errand.", at });
}

export function soak(turns: number, chatCount: number, command?: string[]) {
  return withRig({ command, channels: ["telegram", "discord"], people: chatCount, retain: false }, async (rig) => {
    const { model, telegram, discord } = rig;
    const random = seeded(turns);
    const seen = { photos: 0, jobs: 0, problems: [] as string[] };
    model.respond(({ lastUserText, lastToolResults: [result], messages }: ModelRequest) => {
      const turn = /turn (\d+):/.exec(lastUserText)?.[1];
      if (result?.isError) seen.problems.push(result.text);
      if (lastUserText.includes("Run the errand.")) seen.jobs++;
      if (messages.at(-1)?.images.length) seen.photos++;
      if (!turn) return "The errand is done.";
      return (!result && toolFor(Number(turn))) || `${random.prose(300)}\n\nThat was turn ${turn}.`;
    });
    const gateway = await rig.gateway();
    const chats = Array.from({ length: chatCount }, (_, index) =>
      index % 5 < 2 ? telegram.direct(telegramUser(index)) : discord.direct(discordUser(index)),
    );

    const samples: Holdings[] = [];
    for (let first = 0; first < turns; first += WAVE) {
      const wave = Array.from({ length: Math.min(WAVE, turns - first) }, (_, index) => first + index);
      const chatOf = (turn: number) => chats[turn % chatCount]!;
      for (const turn of wave) {
        const words = `This is turn ${turn}: ${random.prose(80)}`;
        if (turn % 23 === 0) chatOf(turn).photo(PHOTO, { caption: words });
        else chatOf(turn).send(words);
      }
      for (const turn of wave) {
        const answered = () => chatOf(turn).texts.some((text) => text.includes(`was turn ${turn}.`));
        await gateway.until(`the reply to turn ${turn}`, answered, 60_000);
      }
      samples.push(holdingsOf(gateway.pid));
    }
    return { samples, ...seen, problems: [...seen.problems, ...model.rejections] };
  });
}

/** Compares the last quarter of a run with the second, by which time caches and pools are warm. */
export function trend(samples: Holdings[], kind: keyof Holdings) {
  const values = samples.map((sample) => sample[kind]);
  const quarter = Math.ceil(values.length / 4);
  const [early, late] = [values.slice(quarter, 2 * quarter), values.slice(-quarter)];
  // A leak raises the floor. Idle connections come and go, at most one for each turn of a wave.
  const level =
    kind === "rss"
      ? median(late) <= 1.1 * median(early)
      : Math.min(...late) <= Math.max(...early) + (kind === "sockets" ? WAVE : 0);
  return { early: median(early), late: median(late), level };
}

const KINDS = { rss: "RSS", files: "open files", sockets: "sockets", children: "children" } as const;

export function soakScenario(turns: number): Scenario {
  const chats = Math.min(Math.max(Math.round(turns / 20), WAVE), 500);
  return {
    id: "soak",
    async run({ command }) {
      const { samples, photos, jobs, problems } = await soak(turns, chats, command);
      assert(problems.length === 0, problems[0]);
      assert(photos > 0 && jobs > 0, `The model saw ${photos} photos and ${jobs} job runs`);
      return Object.entries(KINDS).map(([kind, label]): Row => {
        const { early, late, level } = trend(samples, kind as keyof Holdings);
        return {
          name: `After ${count(turns)} turns over ${chats} chats: ${label}`,
          value: late,
          unit: kind === "rss" ? "MB" : "",
          target: "level",
          met: level,
          note: `second quarter: ${Math.round(early)}${kind === "rss" ? `; ${photos} photos, ${jobs} job runs` : ""}`,
        };
      });
    },
  };
}
