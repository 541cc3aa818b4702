// The owner's tools, called directly on a scratch home.
import { Conversation } from "../../src/agent/conversation.ts";
import { textOf } from "../../src/agent/messages.ts";
import { scopeOf } from "../../src/chat/scope.ts";
import { setStage } from "../../src/chat/stage.ts";
import { terminalOrigin, typed } from "../../src/chat/terminal.ts";
import type { Reply } from "../../src/chat/work.ts";
import { describeError } from "../../src/errors.ts";
import { bindTool } from "../../src/tools/bind.ts";
import { scratchAssistant } from "../assistant.ts";
import type { Home } from "../fakes/home.ts";

export async function workbench(config: object = {}, project?: string, prepare?: (home: Home) => unknown) {
  const { home, assistant } = await scratchAssistant({ tools: { exec: { sandbox: "off" } }, ...config }, project);
  prepare?.(home);
  const work = typed(terminalOrigin(assistant.db, "cli:direct"), "go");
  const conversation = new Conversation(assistant.db, "cli:direct", "private");
  conversation.reset();
  const { signal } = new AbortController();
  const posts: Reply[] = [];
  const desk = { outlet: { maxUploadBytes: () => 2 ** 20, post: (_, reply) => posts.push(reply) }, submit() {} };
  const scope = scopeOf(assistant, await setStage(assistant, work, conversation), work, desk as never, signal);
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
