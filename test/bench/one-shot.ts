// The terminal: start-up, the main job, and what its first request weighs.
import assert from "node:assert/strict";
import { call } from "../fakes/script.ts";
import { writeSkills } from "./corpus.ts";
import { atMost, type Options, type Scenario, time } from "./measure.ts";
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

function mainJob(name: string, skills: number, maxN: number, { command, runs }: Options) {
  return withRig({ command }, async ({ home, model, start }) => {
    writeSkills(home, skills);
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

export const ONE_SHOT: Scenario[] = [
  {
    id: "startup",
    run: ({ command, runs }) =>
      withRig({ command }, async ({ start }) => [
        await time("--version", runs, () => start("--version").succeeds(), 2),
        await time("--help", runs, () => start("--help").succeeds(), 2),
      ]),
  },
  { id: "one-shot", run: (options) => mainJob("One-shot: read_file, exec, answer", 0, 8, options) },
  { id: "one-shot-skills", run: (options) => mainJob("One-shot with 1,000 skills, warm", 1000, 10, options) },
  {
    id: "request",
    run: ({ command }) =>
      withRig({ command, tools: ALL_TOOLS }, async (rig) => {
        const { request } = await firstRequest(rig, "hi");
        return [atMost("First request, all tools", request.bytes / 1000, 12, "KB", `${request.tools.length} tools`)];
      }),
  },
];
