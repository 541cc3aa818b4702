// The made-up platform behind `definition.ts`, and a build of nanobot that has it.
import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Input } from "../../../src/domain/channel.ts";
import { repo } from "../home.ts";
import { sendJson, serve } from "../server.ts";
import { changed, matches, until } from "../until.ts";

/** Builds a copy of the source in which nothing differs but the registry. Returns the copy's folder. */
export async function buildWithPager(): Promise<string> {
  const copy = mkdtempSync(join(tmpdir(), "nanobot-pager-"));
  for (const part of [
    "src",
    "docs",
    "scripts",
    "package.json",
    "builtin-skills",
    "workspace-template",
    "test/fakes/pager",
  ]) {
    cpSync(join(repo, part), join(copy, part), { recursive: true });
  }
  symlinkSync(join(repo, "node_modules"), join(copy, "node_modules"));
  const registry = join(copy, "src/channels/registry.ts");
  const listed = readFileSync(registry, "utf8").replace(/(CHANNELS: .* = \[)/, "$1pager, closedPager, ");
  writeFileSync(registry, `import { pager, closedPager } from "../../test/fakes/pager/definition.ts";\n${listed}`);
  await promisify(execFile)(process.execPath, ["scripts/build.mjs"], { cwd: copy });
  return copy;
}

export async function startPager(channel = "pager") {
  const secrets = { appKey: "pk-58c1f09e7b", passPhrase: "correct horse battery" };
  const incoming: Input[] = [];
  const sent: { chat: string; text: string }[] = [];
  const waiting = new Set<() => void>();
  /** How many of the next sends are carried out, and then get no answer. */
  const faults = { lostAnswers: 0 };
  let stored = 0;

  const { url, close } = await serve(async ({ url: { pathname }, body }, response) => {
    const { appKey, passPhrase, after, id, chat, text } = JSON.parse(body.toString());
    if (appKey !== secrets.appKey || passPhrase !== secrets.passPhrase) {
      return void response.writeHead(401).end(`Pager does not know ${appKey} with ${passPhrase}.`);
    }
    if (pathname === "/me") return sendJson(response, 200, "bot@pager.test");
    if (pathname === "/next") {
      stored = after;
      const answer = () => incoming[after] && waiting.delete(answer) && sendJson(response, 200, incoming[after]);
      waiting.add(answer);
      answer();
    } else if (pathname === "/edit") {
      sent[Number(id)].text = text;
      sendJson(response, 200, null);
    } else {
      sent.push({ chat, text });
      if (faults.lostAnswers-- > 0) response.destroy();
      else sendJson(response, 200, String(sent.length - 1));
    }
    changed();
  });

  /** Resolves once the gateway has dealt with the message. */
  async function deliver(input: Input) {
    const count = incoming.push(input);
    for (const answer of waiting) answer();
    await until(() => stored >= count);
    return input;
  }

  /** A person in their direct chat, or in a room, whose id starts with `#`. */
  function person(id: string, { chat = `to/${id}`, username = undefined as string | undefined } = {}) {
    const address = { channel, chat, group: chat.startsWith("#") };
    const texts = () => sent.filter((message) => message.chat === chat).map(({ text }) => text);
    return {
      texts,
      sees: (pattern: string | RegExp) => until(() => texts().find((text) => matches(text, pattern))),
      send: (text: string, more: Partial<Input> = {}) =>
        deliver({
          id: `m${incoming.length}`,
          address,
          sender: { id, name: "Someone", username },
          text,
          addressed: true,
          attachments: [],
          ...more,
        }),
    };
  }

  return { secrets, config: { enabled: true, ...secrets, apiRoot: url }, sent, faults, person, deliver, close };
}
