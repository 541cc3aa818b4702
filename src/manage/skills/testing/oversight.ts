// A run's commands and MCP calls are real, so those that act as the owner need approval.
import type { Assistant } from "../../../assistant/assistant.ts";
import { grantsTo } from "../../../sandbox/environment.ts";
import type { Command, Shell } from "../../../sandbox/shell.ts";
import type { Mcp } from "../../../tools/mcp/mcp.ts";

export interface Oversight {
  /** Whether the run may do something that acts with the owner's authority, outside its throw-away folders. */
  allows(action: string): boolean;
  ran(command: string): void;
}

const REFUSAL = "Not run: the owner did not approve this.";

export function overseenShell({ config, secrets, shell }: Assistant, oversight: Oversight): Shell {
  const getsSecret = ({ policy, loaded }: Command): boolean =>
    [
      ...config.tools.exec.allowedEnvKeys.map((name) => config.env[name] ?? ""),
      ...loaded.flatMap((skill) => Object.values(grantsTo(config, secrets, policy, skill))),
    ].some((value) => secrets.mask(value) !== value && !secrets.isOwn(value));
  return {
    ...shell,
    async run(command) {
      if (getsSecret(command) && !oversight.allows("run a command with your secrets")) throw new Error(REFUSAL);
      const result = await shell.run(command);
      oversight.ran(command.text);
      return result;
    },
  };
}

export function overseenMcp(mcp: Mcp, oversight: Oversight): Mcp {
  return {
    ...mcp,
    call: (tool, ...rest) =>
      oversight.allows(`call the MCP tool ${tool}`) ? mcp.call(tool, ...rest) : Promise.reject(new Error(REFUSAL)),
    // The servers are shared, and end with the bench.
    async close() {},
  };
}
