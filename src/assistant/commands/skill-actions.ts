// The actions of the `skill` tool that manage the owner's skills. They are what /skill does, with the model's limits.
import { isAttended } from "../../domain/work.ts";
import type { ToolContext } from "../../tools/define.ts";
import type { ManagingRequest } from "../../tools/skill.ts";
import { untrusted } from "../../tools/web/request.ts";
import type { Assistant } from "../assistant.ts";
import type { OwnerChat } from "../operations.ts";

export async function manageForModel(
  { config, db, manage }: Pick<Assistant, "config" | "db" | "manage">,
  { action, name, query }: ManagingRequest,
  context: ToolContext,
  signal: AbortSignal,
): Promise<string> {
  const { work, policy } = context;
  if (!work.origin.byOwner || policy.audience !== "private") {
    throw new Error("Only the owner can have this done, in a direct chat.");
  }
  const skills = await manage("skills");
  const chat: OwnerChat = {
    config,
    db,
    signal,
    ask: (question) => context.ask(question, signal),
    say: (text) => (isAttended(work) ? context.post({ kind: "notice", text }) : undefined),
  };
  switch (action) {
    case "search":
      if (!config.tools.web.enable) throw new Error("The web is turned off for you. The owner can use /skill search.");
      if (!query) throw new Error("search needs a query.");
      return `${untrusted(await skills.searchOnline(chat, query))}\nTo install one, give its source as name. The owner is then asked.`;
    case "doctor":
      return skills.doctor(chat, name, query);
    case "test":
      if (!name) throw new Error("test needs a name. A query chooses one case by its id.");
      return skills.test(chat, { name, runs: 1, cases: query ? [query] : undefined });
    case "install":
      if (!name) {
        throw new Error("install needs the source as name: a result of an online search, owner/repo, a URL or a path.");
      }
      if (!isAttended(work)) throw new Error("An install needs the owner's answer, so background work cannot do it.");
      return skills.installForModel(chat, { source: name, skill: query }, policy);
  }
}
