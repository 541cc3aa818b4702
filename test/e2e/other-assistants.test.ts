import { expect, test } from "vitest";
import { call } from "../fakes/script.ts";
import { telegramWorld, terminalWorld } from "./world.ts";

test("a skill that was written for another assistant can be followed", async () => {
  const { model, home, chat, gateway } = await telegramWorld();
  home.skill("tides", "---\ndescription: Tides.\n---\nRead ~/.claude/skills/tides/ports.csv.");
  home.skill("mail", "---\ndescription: Mail.\nrequires:\n  mcp: [rube]\n---\nGo.");
  const ports = home.write(`${home.workspace}/skills/tides/ports.csv`, "Oslo");
  const outside = home.write("private.txt", "Mine");
  model.reply(
    call("Bash", { command: "ls" }),
    call("Read", { file_path: ports }),
    call("read_file", { file_path: ports, colour: true }),
    call("read_file", { file_path: ports }),
    `Here they are.\n\n![](${ports})\nMEDIA:${outside}`,
  );
  await gateway();
  chat.send("/tides Oslo");
  await chat.sees("was not sent");

  expect(model.requests[0].lastUserText).toContain(`Read ${ports}.`);
  expect(model.requests.slice(1).map(({ lastToolResults }) => lastToolResults[0].text)).toEqual(
    ["Use exec", "Use read_file", "has no argument colour", "Oslo"].map((words) => expect.stringContaining(words)),
  );
  expect(chat.messages.flatMap(({ file }) => file ?? [])).toMatchObject([
    { name: "ports.csv", data: Buffer.from("Oslo") },
  ]);
  chat.send("/mail Hi");
  await chat.sees("needs the MCP server rube");
});

test("started in a subfolder, it has the instructions of the whole repository", async () => {
  const { model, home } = await terminalWorld();
  home.write("app/.git/HEAD", "ref: refs/heads/main\n");
  home.write("app/AGENTS.md", "Indent with tabs.");
  home.write("app/web/CLAUDE.md", "Use no framework.");
  model.reply("Yes.");
  await home.run(["agent", "-m", "Hi"], { cwd: "app/web" });
  expect(model.requests[0].system).toMatch(/Indent with tabs\.[^]*Use no framework\./);
});
