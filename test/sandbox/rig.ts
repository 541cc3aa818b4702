// Runs commands as the `exec` tool does, with no model and no turn round them.
import { onTestFinished } from "vitest";
import type { Config } from "../../src/config/config.ts";
import { findSecrets } from "../../src/config/secrets.ts";
import type { Audience } from "../../src/domain/work.ts";
import { policyFor } from "../../src/sandbox/policy.ts";
import { openShell, type ShellCommand } from "../../src/sandbox/shell.ts";
import { IN_MEMORY, openDatabase } from "../../src/store/database.ts";

export const LANE = "cli:direct";

export function openRig(config: Config, audience: Audience = "private", skillFolders: string[] = []) {
  const shell = openShell(config, findSecrets(config), openDatabase(IN_MEMORY));
  onTestFinished(() => shell.sandboxes.close());
  const policy = policyFor(config, audience, skillFolders);
  const address = { channel: "cli", chat: "direct", group: false };
  const origin = { conversation: LANE, audience, address, sender: { id: "1", name: "" }, byOwner: true };
  /** What the owner was asked. They say no, unless a test passes its own `ask`. */
  const asked = [];
  const run = (text: string, options: Partial<ShellCommand> = {}) =>
    shell.run({
      text,
      cwd: policy.cwd,
      timeoutMs: 100_000,
      policy,
      origin,
      lane: LANE,
      loaded: [],
      approve: async () => true,
      ask: async (request) => (asked.push(request), { refusal: "The owner said no." }),
      signal: new AbortController().signal,
      ...options,
    });
  const sh = async (text: string, options?: Partial<ShellCommand>) => (await run(text, options)).output;
  return { shell, policy, asked, run, sh };
}
