// The `process` tool, for the commands that are still running in a conversation's sandbox.
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { laneOf } from "../domain/work.ts";
import { clip, oneLine } from "../lib/text/clip.ts";
import { describeEnd, type Command } from "../sandbox/processes/command.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Shell } from "../sandbox/shell.ts";
import { withoutTerminalCodes, describeServers } from "./command-result.ts";
import { defineTool, type ToolDefinition } from "./define.ts";

/** How long to wait for output, so that a model which polls does not use up its steps in a second. */
const WAIT_MS = 5000;
/** How long to wait for the rest once some has come. */
const REST_OF_OUTPUT_MS = 200;
const END_OF_INPUT = "\u0004";

export function processTool(shell: Shell): ToolDefinition {
  return defineTool({
    name: "process",
    description: "Manage commands that are still running.",
    parameters: {
      action: z.enum(["list", "output", "write", "stop"]),
      id: z.coerce.string().optional(),
      text: z.string().optional().describe("A line to type"),
    },
    async run({ action, id, text }, context, signal) {
      const { work, policy } = context;
      const found = shell.sandboxes.find(laneOf(work));
      const sandbox = found?.origin.audience === policy.audience ? found : undefined;
      sandbox?.touch();
      if (action === "list") return list(sandbox);
      const command = findCommand(sandbox, id);
      if (!sandbox || !command) {
        throw new Error(`${id ? `There is no command with id ${id}.` : "Give an id."}\n${await list(sandbox)}`);
      }
      if (action === "stop") {
        command.isEndSeen = true;
        await command.stop({ kind: "stopped", reason: "you stopped it" }, { gently: true });
      } else {
        if (action === "write") {
          if (text === undefined) throw new Error("Give the text to write.");
          if (!command.takesInput || command.end) {
            throw new Error(`Command ${command.id} takes no input. Only one that runs with background does.`);
          }
          const approve = (): Promise<boolean> => context.approve(`# As input to ${nameOf(command)}:\n${text}`, signal);
          await shell.permitInput(text, { policy, origin: work.origin, approve });
          typeInto(command, text);
        }
        await nextOutput(command, { countsUnread: action === "output" }, signal);
      }
      return report(sandbox, command);
    },
  });
}

function findCommand(sandbox: Sandbox | undefined, id: string | undefined): Command | undefined {
  if (id) return sandbox?.commands.get(Number(id));
  const [only, another] = sandbox?.commands.values() ?? [];
  return another ? undefined : only;
}

async function list(sandbox: Sandbox | undefined): Promise<string> {
  const lines = [...(sandbox?.commands.values() ?? [])].map(
    (command) => `- id ${command.id}: ${nameOf(command)}. ${stateOf(command)}`,
  );
  return [...lines, ...(await describeServers(sandbox))].join("\n") || "Nothing is running.";
}

function nameOf({ text }: Command): string {
  return JSON.stringify(clip(oneLine(text), 120));
}

function stateOf({ end, isGone, startedAt }: Command): string {
  if (end && isGone) return end.kind === "stopped" ? describeEnd(end) : `It has ended. ${describeEnd(end)}`;
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  return `${end ? "What it started is still running" : "Still running"}, after ${seconds} s.`;
}

/** Enter is pressed after the text, unless it ends in a key such as Ctrl-C. A terminal's Enter is a carriage return. */
function typeInto({ child, hasTerminal }: Command, text: string): void {
  if (!hasTerminal && text.endsWith(END_OF_INPUT)) {
    child.write(text.slice(0, -1));
    return child.endInput();
  }
  const line = /\p{Cc}(\[[A-D])?$/u.test(text) ? text : `${text}\n`;
  child.write(hasTerminal ? line.replace(/\r?\n/g, "\r") : line);
}

async function nextOutput(
  command: Command,
  { countsUnread }: { countsUnread: boolean },
  signal: AbortSignal,
): Promise<void> {
  const over = new AbortController();
  const stop = (): void => over.abort();
  const pause = (ms: number): Promise<unknown> => sleep(ms, undefined, { signal: over.signal }).catch(() => {});
  let onOutput = (): void => {};
  const printed = new Promise<void>((resolve) => (onOutput = resolve));
  command.outputListeners.add(onOutput);
  command.isAwaited = true;
  signal.addEventListener("abort", stop, { signal: over.signal });
  if (!(countsUnread && command.hasUnread)) await Promise.race([printed, command.gone, pause(WAIT_MS)]);
  await Promise.race([command.gone, pause(REST_OF_OUTPUT_MS)]);
  command.outputListeners.delete(onOutput);
  command.isAwaited = false;
  command.isEndSeen ||= command.end !== undefined;
  stop();
}

async function report(sandbox: Sandbox, command: Command): Promise<string> {
  const [output, state] = [withoutTerminalCodes(command.read()) || "(no new output)", stateOf(command)];
  if (command.isGone) sandbox.commands.delete(command.id);
  const remarks = [...sandbox.takeRemarks({ hasFailed: true }), ...(await describeServers(sandbox))];
  return [output, state, ...remarks.map((remark) => `[${remark}]`)].join("\n");
}
