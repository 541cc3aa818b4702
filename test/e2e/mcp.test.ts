import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { repo } from "../fakes/home.ts";
import { call, hang } from "../fakes/script.ts";
import { PATIENTLY } from "../sandbox/processes.ts";
import { telegramWorld, terminalWorld } from "./world.ts";

const SKILL = "---\ndescription: Add numbers\nallowed-tools: mcp_demo_get-sum\n---\nUse the sum tool.";
const sum = call("mcp", { action: "call", tool: "mcp_demo_get-sum", arguments: { a: 2, b: 40 } });
const program = (name: string) => join(repo, "node_modules/@modelcontextprotocol", name, "dist/index.js");

/** The reference server, with an argument by which its process can be found. */
function everything() {
  const mark = randomUUID();
  const args = [program("server-everything"), "stdio", mark];
  return {
    config: { tools: { mcpServers: { demo: { description: "Sums and echoes", command: process.execPath, args } } } },
    isRunning: () => execFileSync("ps", ["-Aww", "-o", "args"], { encoding: "utf8" }).includes(mark),
  };
}

test("a skill is unavailable without its server, and with it hands over the schemas that it bundles", async () => {
  const { model, home, ask, configure } = await terminalWorld();
  const { config, isRunning } = everything();
  const path = home.skill("adder", SKILL);
  model.reply("Hello");
  await ask("Hi");
  const [without] = model.requests;
  expect(without.tools).not.toContain("mcp");
  expect(without.system).toMatch(/adder.*needs the MCP server demo/);

  configure(config);
  const files = { description: "My notes", command: process.execPath, args: [program("server-filesystem"), home.dir] };
  configure({ tools: { mcpServers: { files } } });
  const note = home.write("note.txt", "Buy milk");
  const read = call("mcp", { action: "call", tool: "mcp_files_read_text_file", arguments: { path: note } });
  model.reply(call("read_file", { path }), sum, read, "42");
  expect(await ask("Add 2 and 40")).toMatchObject({ code: 0, stdout: "42\n" });

  const requests = model.requests.slice(1);
  expect(requests[0].system).toContain("- demo: Sums and echoes\n- files: My notes");
  expect(requests[0].system).not.toMatch(/get-sum|needs the MCP server/);
  for (const { tools } of requests) expect(tools).toEqual([...without.tools, "mcp"]);
  const [skill, total, notes] = requests.slice(1).map(({ lastToolResults }) => lastToolResults[0].text);
  expect(skill).toMatch(/Use the sum tool.*mcp_demo_get-sum.*"required":\["a","b"\]/s);
  expect(skill).not.toContain("mcp_demo_echo");
  expect([total, notes]).toEqual([expect.stringContaining("42"), expect.stringContaining("Buy milk")]);
  expect(isRunning()).toBe(false);
});

test("a server is closed to guests, starts on first use, and does not outlive a killed gateway", async () => {
  const { config, isRunning } = everything();
  const { model, telegram, chat, home, gateway, configure } = await telegramWorld({ config });
  configure({ channels: { telegram: { allowFrom: [...telegram.config.allowFrom, "*"] } } });
  const path = home.skill("adder", SKILL);
  const running = await gateway();

  const guest = telegram.direct({ id: 77, first_name: "Bob" });
  model.reply(call("read_file", { path }), sum, "I cannot");
  guest.send("Add 2 and 40");
  await guest.sees("I cannot");
  expect(model.requests[2].lastToolResults).toMatchObject([{ isError: true }]);
  expect(model.requests[2].text).not.toMatch(/Sums and echoes|"required"/);
  expect(isRunning()).toBe(false);

  model.reply(sum, hang());
  chat.send("Add 2 and 40");
  expect((await model.request(4)).lastToolResults[0].text).toContain("42");
  expect(isRunning()).toBe(true);
  await running.kill("SIGKILL");
  await expect.poll(isRunning, PATIENTLY).toBe(false);
});
