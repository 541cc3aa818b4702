// The `request_access` tool, with which the model asks the owner for what the sandbox does not allow.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import * as z from "zod";
import type { Config } from "../config/config.ts";
import { expandPath, isWithin, realPath } from "../config/paths.ts";
import type { Secrets } from "../config/secrets.ts";
import { HOST_PATTERN_FORM, parseHostPattern } from "../lib/http/host-pattern.ts";
import { hostInUrl, isLoopback } from "../lib/http/hosts.ts";
import { shellWord } from "../lib/text/shell-word.ts";
import type { AccessRequest } from "../sandbox/access.ts";
import { isWithinAny } from "../sandbox/disk.ts";
import { grantsOfCommand } from "../sandbox/grants.ts";
import { addressRuleFor } from "../sandbox/network/own-ports.ts";
import { permits, type Policy } from "../sandbox/policy.ts";
import { isProtected } from "../sandbox/protected.ts";
import type { Shell } from "../sandbox/shell.ts";
import { defineTool, type ToolContext, type ToolDefinition } from "./define.ts";
import { runForModel } from "./exec.ts";

const OUTSIDE_TIMEOUT_MS = 600_000;
/** These lead to other processes, to their secrets and to the disks. */
const SYSTEM_INSIDES = ["/proc", "/dev", "/sys", "/run", "/var/run"];
const NEVER_GRANTED = "nanobot's own config and database are never granted.";

export function requestAccessTool(config: Config, secrets: Secrets, shell: Shell): ToolDefinition {
  return defineTool({
    name: "request_access",
    description: "Ask the owner for one thing that the sandbox refuses.",
    parameters: {
      why: z.string().trim().min(1),
      path: z.string().optional(),
      write: z.boolean().optional(),
      host: z.string().optional(),
      command: z.string().optional().describe("Runs outside the sandbox"),
      secret: z.string().optional(),
    },
    async run({ why, path, write = false, host, command, secret }, context, signal) {
      const { policy } = context;
      if (policy.audience !== "private") throw new Error("Only the owner can allow that, and not from this chat.");
      if ([path, secret || host, command].filter(Boolean).length !== 1) {
        throw new Error("Give exactly one of path, host, command and secret.");
      }
      const ask = async (request: AccessRequest): Promise<true> => {
        const { refusal } = await context.requestAccess(request, { why, forTurn: true, signal });
        if (refusal) throw new Error(refusal);
        return true;
      };
      if (!path && !policy.network && (host || command)) {
        throw new Error("tools.exec.network is false, so no command may reach a host or leave the sandbox.");
      }
      if (command) {
        const own = [config.paths.config, config.paths.database].flatMap((file) => [
          file,
          `.nanobot/${basename(file)}`,
        ]);
        if (own.some((file) => command.includes(file))) throw new Error(NEVER_GRANTED);
        const { cwd } = policy;
        const approve = (): Promise<boolean> => ask({ kind: "command", command, cwd });
        const call = { text: command, cwd, timeoutMs: OUTSIDE_TIMEOUT_MS, outside: true, approve, signal };
        return (await runForModel(shell, context, call)) || "It ran, and printed nothing.";
      }
      if (path) {
        const real = pathToGrant(policy, path, write);
        const { home } = config.paths;
        const viaHome = isWithin(real, home)
          ? `\nFor a script that looks for it under ~, put HOME=${shellWord(home)} before the command.`
          : "";
        if (permits(policy, real, write ? "write" : "read")) return `You may already use ${real}.${viaHome}`;
        await ask({ kind: "path", path: real, write });
        (write ? policy.writable : policy.readable).push(real);
        return `Allowed. Use it by its full path: ${real}${viaHome}`;
      }
      await ask(secret ? secretRequest(config, secrets, context, secret, host) : hostRequest(config, host ?? ""));
      return "Allowed. Run the command again.";
    },
  });
}

/** The owner is shown where the path really leads. */
function pathToGrant(policy: Policy, given: string, write: boolean): string {
  const path = realPath(expandPath(given.replace(/^\$HOME(?=\/|$)/, "~"), policy.cwd));
  if (write && permits(policy, path, "write") && isProtected(policy, path)) {
    throw new Error(`${given} stays read-only, because other programs run what it says. Ask for a command instead.`);
  }
  if (permits(policy, path, write ? "write" : "read")) return path;
  if (isWithinAny(path, policy.hidden)) throw new Error(NEVER_GRANTED);
  if (path === "/" || (isWithinAny(path, SYSTEM_INSIDES) && !isWithinAny(path, ["/run/media"]))) {
    throw new Error(`${path} is never granted. Ask for the folder that you need, or for a command.`);
  }
  if (!existsSync(path)) throw new Error(`There is no ${path}. Ask for a folder that exists.`);
  return path;
}

function hostRequest(config: Config, given: string): AccessRequest {
  if (given.trim() === "*") return { kind: "network" };
  const { authority, host, port } = authorityOf(given);
  if (port && isLoopback(host) && addressRuleFor(config).isOwnPort(port)) {
    throw new Error("nanobot's own port is never allowed.");
  }
  return { kind: "host", host: authority };
}

function authorityOf(given: string): { authority: string; host: string; port?: number } {
  const pattern = parseHostPattern(given.trim());
  if (!pattern || pattern.isWildcard) {
    throw new Error(`host ${HOST_PATTERN_FORM.replace(", *.example.com", "")}, or "*".`);
  }
  const { host, port } = pattern;
  return { authority: hostInUrl(host) + (port ? `:${port}` : ""), host, port };
}

function secretRequest(
  config: Config,
  secrets: Secrets,
  context: ToolContext,
  given: string,
  host?: string,
): AccessRequest {
  const name = given.replace(/^\$/, "");
  const grants = grantsOfCommand(config, secrets, context.policy, context.loadedSkills());
  const grant = grants.find((each) => each.name === name);
  if (!grant) throw new Error(`Commands have no ${name}. Read the skill that it is granted to, and then try again.`);
  if (grant.form !== "standIn") throw new Error(`Commands already have the real value of ${name}.`);
  const { skill } = grant;
  return host ? { kind: "key", name, skill, host: authorityOf(host).authority } : { kind: "raw", name, skill };
}
