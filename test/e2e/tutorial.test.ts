// Follows the tutorial in docs/skills.md as a reader would: saves each file, types each command, compares each output.
import { exec } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { repo } from "../fakes/home.ts";
import { call, type ModelRequest } from "../fakes/script.ts";
import { sendJson, serve } from "../fakes/server.ts";
import { closing, terminalWorld } from "./world.ts";

const page = readFileSync(join(repo, "docs/skills.md"), "utf8");
const tutorial = page.slice(page.indexOf("## Tutorial"), page.indexOf("## Calling a skill"));

const find = (pattern: RegExp, text: string) => pattern.exec(text)?.[1] ?? `(no ${pattern} in ${text})`;
const result = (request: ModelRequest) => request.lastToolResults[0]!.text;

/** Opens a skill by the path that the prompt gives. */
const open = (name: string) => (request: ModelRequest) => {
  const list = request.system.split(/^In /m).find((part) => part.includes(`\n- ${name}: `)) ?? "";
  return call("read_file", { path: find(/^(.*):\n/, list).replace("<name>", name) });
};

/** A model that knows nothing but what the product shows it. */
const SCRIPT = [
  open("exchange-rate"),
  (request: ModelRequest) => call("web_fetch", { url: find(/Fetch (\S+)/, result(request)).replace("FROM", "USD") }),
  (request: ModelRequest) => `100 USD is ${100 * Number(find(/"CNY": ?([\d.]+)/, result(request)))} CNY.`,

  open("split-bill"),
  (request: ModelRequest) => call("exec", { command: `${find(/Run `(.*) TOTAL/, result(request))} 100 3` }),
  (request: ModelRequest) => `The shares are ${find(/([\d.]+, .*)/, result(request))}.`,

  open("expenses"),
  (request: ModelRequest) =>
    call("read_file", { path: join(find(/Folder: (\S+)/, result(request)), find(/read (\S+)/, result(request))) }),
  (request: ModelRequest) => `The policy says: "${find(/(Hotels.*)/, result(request))}"`,

  ({ lastUserText }: ModelRequest) => {
    const name = find(/The request: (\w+)/, lastUserText);
    const content = find(/<file path="templates\/Component.tsx">\n(.*?)<\/file>/s, lastUserText);
    const path = find(/write it to `(.*?)`/, lastUserText).replace("NAME", name);
    return call("write_file", { path, content: content.replaceAll("__NAME__", name) });
  },
  (request: ModelRequest) => `I wrote ${find(/(src\/\S+\.tsx)/, result(request))}.`,
];

test("every step of the tutorial does what the page says", async () => {
  const rates = closing(
    await serve(async ({ url }, response) =>
      sendJson(response, url.pathname === "/v6/latest/USD" ? 200 : 404, { result: "success", rates: { CNY: 7.25 } }),
    ),
  );
  const { home, model } = await terminalWorld({ config: { tools: { ssrfWhitelist: ["127.0.0.1/32"] } } });
  home.write("bin/nanobot", `#!/bin/sh\nexec "${process.execPath}" "${home.bin}" "$@"\n`, 0o755);
  const env = { ...home.env, PATH: `${home.path("bin")}:${home.env.PATH}` };
  const type = (command: string) =>
    new Promise<{ failed: boolean; stdout: string; stderr: string }>((done) => {
      // Where there is no sandbox, a reader would approve the command at the terminal.
      const approved = command.replace("nanobot agent", "nanobot agent --yes");
      exec(approved, { cwd: home.dir, env }, (error, stdout, stderr) =>
        done({ failed: !!error, stdout, stderr }),
      ).stdin!.end();
    });
  model.reply(...SCRIPT);

  let commands = 0;
  for (const [, file, language, block = ""] of tutorial.matchAll(/(?:`~\/(\S+)`:\n\n)?^```(\w+)\n(.*?)^```$/gms)) {
    expect(language === "console", `this block is neither a file nor commands:\n${block}`).toBe(!file);
    if (file) home.write(file, block.replace("https://open.er-api.com", rates.url));
    for (const step of file ? [] : block.split(/^\$ /m).slice(1)) {
      const [command = "", ...shown] = step.trimEnd().split("\n");
      const { failed, stdout, stderr } = await type(command);
      expect(failed, `${command}\n${stdout}${stderr}`).toBe(step.includes("error:"));
      for (const part of shown.flatMap((line) => line.split("…"))) expect(stdout, `$ ${command}`).toContain(part);
      commands++;
    }
  }
  expect(commands).toBe(8);
  expect(model.requests).toHaveLength(SCRIPT.length);
  expect(model.rejections).toEqual([]);
});
