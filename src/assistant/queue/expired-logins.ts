// Tells the owner once when a login to an MCP server has expired, whoever's turn found that out.
import { describeExpiry, findMcpLogin } from "../../config/mcp-logins.ts";
import { isTerminal } from "../../domain/channel.ts";
import { isBackground, type Work } from "../../domain/work.ts";
import { changeMcpLogin } from "../../store/mcp-logins.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { notify, ownersChat } from "../schedule/notices.ts";

export function tellOfExpiredLogins(assistant: Assistant, sink: WorkSink, work: Work): void {
  const { config } = assistant;
  const { state } = config.paths;
  for (const [name, settings] of Object.entries(config.tools.mcpServers)) {
    if (findMcpLogin(state, name, settings)?.expired !== "untold") continue;
    changeMcpLogin(state, name, (login) => (login?.expired ? { ...login, expired: "told" } : login));
    const [chat, text] = [ownersChat(assistant, work.origin), describeExpiry(config, name)];
    const isAtTerminal = chat === work.origin && isTerminal(chat.address) && !isBackground(work);
    if (isAtTerminal) sink.frontend.post(chat, { kind: "notice", text });
    else notify(sink, chat, text);
  }
}
