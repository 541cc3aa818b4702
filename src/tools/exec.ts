// The `exec` tool, which runs a shell command.
import { statSync } from "node:fs";
import * as z from "zod";
import type { Config } from "../config/config.ts";
import type { Policy } from "../sandbox/policy.ts";
import { CommandStopped, type CommandResult } from "../sandbox/processes/direct.ts";
import type { Shell } from "../sandbox/shell.ts";
import { defineTool, type ToolDefinition } from "./define.ts";
import { resolveToolPath } from "./paths.ts";

const MAX_TIMEOUT_S = 600;
const INTERRUPTED =
  "Interrupted: the outcome is unknown. The command was killed, and may have run in part; check before repeating it.";
const DENIED = /Read-only file system|Permission denied|Operation not permitted/i;
/** Under bubblewrap, what is out of reach is simply not there. */
const ABSENT = /No such file or directory|ENOENT/;
const REACHES_OUT = /(^|[\s"'=])(~|\$HOME|\/|\.\.)/;

export function execTool(config: Config, shell: Shell): ToolDefinition {
  const standard = config.tools.exec.timeout;
  const longest = Math.max(standard, MAX_TIMEOUT_S);
  return defineTool({
    name: "exec",
    description: "Run a shell command. It has no stdin, and whatever it starts ends with it.",
    parameters: {
      command: z.string().min(1),
      working_dir: z.string().optional().describe("Usually left out"),
      timeout: z.number().positive().optional().describe(`Seconds: ${standard} by default, at most ${longest}`),
    },
    async run({ command, working_dir: folder, timeout = standard }, context, signal) {
      const { policy } = context;
      const cwd = folder ? resolveToolPath(context, folder, "read") : policy.cwd;
      if (folder && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
        throw new Error(`There is no folder ${folder}. Call exec again without working_dir.`);
      }
      const seconds = Math.min(timeout, longest);
      const running = shell.run({
        text: command,
        cwd,
        timeoutMs: seconds * 1000,
        policy,
        byOwner: context.work.origin.byOwner,
        loaded: context.loadedSkills(),
        approve: () =>
          context.approve(cwd === policy.cwd ? command : `# In ${JSON.stringify(cwd)}:\n${command}`, signal),
        signal,
        onOutput: context.showOutput,
      });
      const ran = await running.catch((error: unknown) => {
        if (error instanceof CommandStopped) return error;
        throw error;
      });
      // Return this instead of throwing it: the loop discards the error of a stopped tool, and the output would be
      // lost.
      if (ran instanceof CommandStopped) return `${ran.output.trimEnd()}\n${INTERRUPTED}`.trimStart();
      const { output, end, confined } = ran;
      const failed = end.kind !== "exit" || end.code !== 0;
      const remarks = [
        failed && describeEnd(end, seconds),
        confined && looksDenied(command, output) && sandboxHint(policy, output),
        failed && !policy.network && "[The network is off: tools.exec.network is false.]",
      ];
      const result = [output.trimEnd(), ...remarks].filter(Boolean).join("\n");
      if (failed) throw new Error(result);
      return result;
    },
  });
}

function describeEnd(end: CommandResult["end"], seconds: number): string {
  if (end.kind === "timeout") {
    return `Timed out after ${seconds} s and was killed. Pass a longer timeout if it needs one.`;
  }
  return end.kind === "exit" ? `Exit code ${end.code}` : `Killed by ${end.signal}`;
}

function looksDenied(command: string, output: string): boolean {
  const tail = output.slice(-2000);
  return DENIED.test(tail) || (ABSENT.test(tail) && REACHES_OUT.test(command));
}

/** Tells the model which config key would allow what the sandbox may have blocked. */
function sandboxHint({ audience }: Policy, output: string): string {
  const readOnly = /Read-only file system|EROFS/.test(output)
    ? " In a project, git's hooks and config and the settings that editors and shells run are read-only: ask the user to change those, or to run git init."
    : "";
  const keys = " The owner can open a folder with tools.exec.sandboxRoBinds or sandboxRwBinds.";
  return `[Commands run in a sandbox, with a HOME and a $TMPDIR of its own.${audience === "private" ? keys + readOnly : ""}]`;
}
