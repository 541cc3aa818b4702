// The terminal: start-up, the main job, and what its first request weighs.
import assert from "node:assert/strict";
import { call } from "../fakes/script.ts";
import { writeSkills } from "./corpus.ts";
import { atMost, type Options, type Row, type Scenario, time, timeEach } from "./measure.ts";
import { type Rig, withRig } from "./rig.ts";

/** With these, every tool is offered. Neither is ever started or called. */
export const ALL_TOOLS = {
  web: { search: { provider: "searxng", baseUrl: "http://127.0.0.1:9" } },
  mcpServers: { notes: { command: "notes-server" } },
};

/** Asks in a new conversation, and gives the first request and the number of requests. */
export async function firstRequest({ model, start }: Rig, message: string) {
  const before = model.count();
  const asked = new Promise<(typeof model.requests)[0]>((resolve) =>
    model.respond((request) => (resolve(request), "Hello.")),
  );
  await start("agent", "-m", message, "-s", `cli:${before}`).succeeds();
  assert(model.count() > before, "The model was not asked");
  return { request: await asked, calls: model.count() - before };
}

function mainJob(name: string, skills: number, maxN: number, { command, runs }: Options, besideGateway = false) {
  return withRig({ command, channels: besideGateway ? ["telegram"] : [] }, async ({ home, model, start, gateway }) => {
    writeSkills(home, skills);
    if (besideGateway) await gateway();
    const path = home.skill("product", "---\nname: product\ndescription: Multiply.\n---\nRun `echo $((6 * 7))`.\n");
    model.respond(({ lastToolResults: [result] }) => {
      if (!result) return call("read_file", { path });
      return result.text.includes("6 * 7") ? call("exec", { command: "echo $((6 * 7))" }) : `It is ${result.text}`;
    });
    async function ask() {
      const program = start("agent", "-m", "What is six times seven?", "-s", `cli:${model.count()}`);
      const ms = await program.succeeds();
      assert(program.stdout.includes("It is 42"), `The answer was: ${program.stdout}`);
      return ms;
    }
    await ask();
    return [await time(name, runs, ask, maxN)];
  });
}

/**
 * In a warm gateway, the time from one request to the model to the next, with a tool call between them. What a call
 * that does nothing takes is subtracted. The proxy's cost is the difference that `network: false` makes.
 */
function commands({ runs }: Options): Promise<Row[]> {
  const withGateway = <T>(network: boolean, use: (steps: () => Promise<number[]>) => Promise<T>) =>
    withRig({ channels: ["telegram"], tools: { exec: { network } } }, async ({ model, start, gateway }) => {
      await gateway();
      const exec = call("exec", { command: "true" });
      const calls = [call("process", { action: "list" }), exec, exec, call("process", { action: "list" }), exec];
      return use(async () => {
        const arrivals: number[] = [];
        model.respond(({ at }) => calls[arrivals.push(at) - 1] ?? "Done.");
        await start("agent", "-m", "Go.", "-s", `cli:${model.count()}`).succeeds();
        const [, first, second, nothing] = arrivals.slice(1).map((at, index) => at - arrivals[index]!);
        return [first! - nothing!, second! - nothing!];
      });
    });
  return withGateway(true, (proxied) =>
    withGateway(false, async (closed) => {
      const step = (steps: typeof proxied, index: number) => async () => (await steps())[index]!;
      const [first, without, second] = await timeEach(runs, [step(proxied, 0), step(closed, 0), step(proxied, 1)]);
      const within = (name: string, row: typeof first, maxN: number): Row => ({
        name,
        ...row,
        target: `${maxN} N`,
        met: row!.value <= maxN * row!.nodeMs,
      });
      return [
        { name: "A conversation's first command", ...first },
        within("The proxy's part of it", { ...first!, value: first!.value - without!.value }, 0.5),
        within("A second command", second, 0.3),
      ];
    }),
  );
}

export const ONE_SHOT: Scenario[] = [
  {
    id: "startup",
    run: ({ command, runs }) =>
      withRig({ command }, async ({ start }) => [
        await time("--version", runs, () => start("--version").succeeds(), 2),
        await time("--help", runs, () => start("--help").succeeds(), 2),
      ]),
  },
  { id: "one-shot", run: (options) => mainJob("One-shot: read_file, exec, answer", 0, 6, options) },
  { id: "one-shot-skills", run: (options) => mainJob("One-shot with 1,000 skills, warm", 1000, 7.5, options) },
  {
    id: "one-shot-gateway",
    oursOnly: true,
    run: (options) => mainJob("One-shot beside a running gateway", 0, 4, options, true),
  },
  { id: "commands", oursOnly: true, run: commands },
  {
    id: "request",
    run: ({ command }) =>
      withRig({ command, tools: ALL_TOOLS }, async (rig) => {
        const { request } = await firstRequest(rig, "hi");
        return [atMost("First request, all tools", request.bytes / 1000, 10, "KB", `${request.tools.length} tools`)];
      }),
  },
];
