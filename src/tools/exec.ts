import { statSync } from "node:fs";
import * as z from "zod";
import type { Config } from "../config/config.ts";
import { resolvePath } from "../sandbox/files.ts";
import type { Policy } from "../sandbox/policy.ts";
import type { CommandResult } from "../sandbox/run.ts";
import type { Shell } from "../sandbox/shell.ts";
import { defineTool, type ToolDefinition } from "./define.ts";

const MAX_TIMEOUT_S = 600;
const DENIED = /Read-only file system|Permission denied|Operation not permitted/i;
/** Under bubblewrap, what is out of reach is simply not there. */
const ABSENT = /No such file or directory|ENOENT/;

export function execTool(config: Config, shell: Shell): ToolDefinition {
  const standard = config.tools.exec.timeout;
  const longest = Math.max(standard, MAX_TIMEOUT_S);
  return defineTool({
    name: "exec",
    description: "Run a shell command. It has no stdin, and whatever it starts ends with it.",
    parameters: {
      command: z.string().min(1),
      working_dir: z.string().optional(),
      timeout: z.number().positive().optional().describe(`Seconds: ${standard} by default, at most ${longest}`),
    },
    async run({ command, working_dir: folder, timeout = standard }, scope, signal) {
      const { policy } = scope;
      const cwd = folder ? resolvePath(policy, folder, "read") : policy.cwd;
      if (folder && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
        throw new Error(`There is no folder ${folder}.`);
      const seconds = Math.min(timeout, longest);
      const { output, end, confined } = await shell.run({
        text: command,
        cwd,
        timeoutMs: seconds * 1000,
        policy,
        byOwner: scope.work.origin.byOwner,
        loaded: scope.loadedSkills(),
        approve: () => scope.approve(cwd === policy.cwd ? command : `# In ${JSON.stringify(cwd)}:\n${command}`, signal),
        signal,
      });
      if (end.kind === "exit" && end.code === 0)
        return [
          output.trimEnd(),
          confined && DENIED.test(output.slice(-2000)) ? sandboxHint(policy, command, output) : "",
        ]
          .filter(Boolean)
          .join("\n");
      throw new Error(
        [output.trimEnd(), describeEnd(end, seconds), confined && sandboxHint(policy, command, output)]
          .filter(Boolean)
          .join("\n"),
      );
    },
  });
}

function describeEnd(end: CommandResult["end"], seconds: number): string {
  if (end.kind === "timeout")
    return `Timed out after ${seconds} s and was killed. Pass a longer timeout if it needs one.`;
  return end.kind === "exit" ? `Exit code ${end.code}` : `Killed by ${end.signal}`;
}

/** Says which key would allow what the sandbox may have stopped. */
function sandboxHint(policy: Policy, command: string, output: string): string {
  const tail = output.slice(-2000);
  const hints: string[] = [];
  if (DENIED.test(tail) || (ABSENT.test(tail) && /(^|[\s"'=])(~|\$HOME|\/|\.\.)/.test(command))) {
    const keys = "The owner can open a folder with tools.exec.sandboxRoBinds or sandboxRwBinds.";
    hints.push(
      `Commands run in a sandbox, with a HOME and a $TMPDIR of its own. ${policy.audience === "private" ? keys : ""}`.trim(),
    );
  }
  if (!policy.network) hints.push("The network is off: tools.exec.network is false.");
  return hints.map((hint) => `[${hint}]`).join("\n");
}
