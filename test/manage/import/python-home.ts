// Python nanobot's files, as it writes them.
import type { Home } from "../../fakes/home.ts";

const WORKSPACE_ID = "0123456789abcdef0123456789abcdef";

export const jsonl = (lines: unknown[]) => lines.map((line) => `${JSON.stringify(line)}\n`).join("");

let clock = 0;
const stamp = () => `2026-03-04T05:06:07.${String(++clock).padStart(6, "0")}`;

export const user = (content: unknown, more = {}) => ({ role: "user", content, timestamp: stamp(), ...more });
export const assistant = (content: unknown, more = {}) => user(content, { role: "assistant", ...more });
export const result = (id: string, content: unknown) => user(content, { role: "tool", tool_call_id: id });
export const calls = (...each: [id: string, name: string, args: unknown][]) =>
  assistant("", {
    tool_calls: each.map(([id, name, args]) => ({ id, type: "function", function: { name, arguments: args } })),
  });

/** Saves a session in the newest layout. `tail` follows its last line. */
export function session(home: Home, key: string, lines: unknown[], tail = "", root = ".nanobot") {
  home.write(`${root}/workspace/.nanobot/workspace-id`, `${WORKSPACE_ID}\n`);
  const head = { _type: "metadata", key, created_at: "2026-03-04T05:00:00", metadata: {}, last_consolidated: 0 };
  const name = Buffer.from(key).toString("base64url");
  return home.write(`${root}/sessions/${WORKSPACE_ID}/${name}.jsonl`, jsonl([head, ...lines]) + tail);
}

export const job = (name: string, schedule: object, payload = {}, more = {}) => ({
  id: name,
  name,
  enabled: true,
  schedule,
  payload: { kind: "agent_turn", message: `Do ${name}`, originChannel: "telegram", originChatId: "1001", ...payload },
  state: {},
  ...more,
});

export const jobs = (home: Home, ...all: object[]) =>
  home.write(".nanobot/workspace/cron/jobs.json", JSON.stringify({ version: 1, jobs: all }));

export const approved = (home: Home, people: Record<string, string[]>) =>
  home.write(".nanobot/pairing.json", JSON.stringify({ approved: people, pending: {} }));
