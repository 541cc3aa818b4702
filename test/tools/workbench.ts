import { terminalOrigin } from "../../src/assistant/access/terminal.ts";
import { workFromText } from "../../src/assistant/commands/commands.ts";
// The owner's tools, called directly on a scratch home.
import { Conversation } from "../../src/assistant/history/conversation.ts";
import { prepareTurn } from "../../src/assistant/turn/context.ts";
import { toolContextFor } from "../../src/assistant/turn/tool-context.ts";
import { textOf } from "../../src/domain/messages.ts";
import type { Reply } from "../../src/domain/work.ts";
import { describeError } from "../../src/lib/errors.ts";
import { bindTool } from "../../src/tools/bind.ts";
import { scratchAssistant } from "../assistant/scratch.ts";
import type { Home } from "../fakes/home.ts";

export async function workbench(config: object = {}, project?: string, prepare?: (home: Home) => unknown) {
  const { home, assistant } = await scratchAssistant({ tools: { exec: { sandbox: "off" } }, ...config }, project);
  prepare?.(home);
  const work = workFromText(terminalOrigin(assistant.db, "cli:direct"), "go");
  const conversation = new Conversation(assistant.db, "cli:direct", "private");
  conversation.reset();
  const { signal } = new AbortController();
  const posts: Reply[] = [];
  const desk = { frontend: { maxUploadBytes: () => 2 ** 20, post: (_, reply) => posts.push(reply) }, submit() {} };
  const scope = toolContextFor(
    assistant,
    await prepareTurn(assistant, work, conversation),
    work,
    desk as never,
    signal,
  );
  const use = (name: string, input: object) =>
    bindTool(
      assistant.tools.find(({ spec }) => spec.name === name)!,
      scope,
      assistant.secrets,
    )
      .run(input, signal)
      .then(
        (content) => textOf({ content }),
        (error) => `Error: ${describeError(error)}`,
      );
  const at = (name: string) => `${home.workspace}/${name}`;
  return {
    home,
    use,
    posts,
    at,
    save: (name: string, content: string | Uint8Array, mode?: number) => home.write(at(name), content, mode),
  };
}
