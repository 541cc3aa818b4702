// What the model is told beside a command's output: why the sandbox may have stopped it, and what to do next.
import { stripVTControlCharacters } from "node:util";
import { isFailure } from "../sandbox/processes/command.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { CommandResult } from "../sandbox/shell.ts";

const DENIED = /Read-only file system|Permission denied|Operation not permitted|EROFS|EACCES/i;
const READ_ONLY = /Read-only file system|EROFS/;
const GIT_SETTINGS = /\.git\/(config|hooks)|could not (lock|write) config|\.gitmodules|\.vscode|\.envrc/;
/** Under bubblewrap, what is out of reach is simply not there. */
const ABSENT = /No such file or directory|ENOENT/;
const REACHES_OUT = /(^|[\s"'=])(~|\$HOME|\/|\.\.)/;
const NEEDS_ROOT = /\bsudo\b|are you root|superuser|no new privileges|\/var\/lib\/(apt|dpkg)/i;
const NO_ROUTE =
  /Network is unreachable|ENETUNREACH|name resolution|resolve host|EAI_AGAIN|\bENOTFOUND|getaddrinfo|Name or service not known|no such host|UnknownHost|connect(ion)?:? .*(EACCES|Permission denied|not permitted)|(Couldn't|Failed to) connect to|Connection refused|ECONNREFUSED|socket.*Permission denied/is;
const KEY_REJECTED =
  /\b40[13]\b|unauthori[sz]ed|authenticat|invalid.{0,20}(key|token|signature)|access denied|credentials/i;
/** The shell's exit code for a file that it may not run. */
const CANNOT_RUN = 126;
const LISTS_PROCESSES = /(^|[;&|(\n])\s*(ps|top|pgrep|lsof|ss|netstat)(\s|$)/;
const OWN_PROCESSES = /nanobot-r(unner|elay)/;
const NEEDS_TERMINAL = /not a (tty|terminal)|\/dev\/tty|EOFError|requires? (a|an interactive) (tty|terminal)/i;

/** Without the colours and the carriage returns that a program prints to a terminal. */
export function withoutTerminalCodes(output: string): string {
  return stripVTControlCharacters(output).replaceAll("\r\n", "\n").trimEnd();
}

export function hintsFor(result: CommandResult): string[] {
  const { output, end, remarks, plan } = result;
  const tail = output.slice(-2000);
  const hasFailed = isFailure(end);
  const hints = [
    runHint(result, tail) ?? (plan.confined && fileHint(result, tail)),
    processHint(result),
    // The proxy's own remark is more exact.
    plan.confined && remarks.length === 0 && networkHint(result, tail, hasFailed),
    remarks.length === 0 && keyHint(result, tail, hasFailed),
    hasFailed &&
      NEEDS_TERMINAL.test(tail) &&
      "To answer its questions, run it with background and tty, and use process.",
  ];
  return [...remarks, ...hints.filter((hint) => typeof hint === "string")];
}

function runHint({ end }: CommandResult, tail: string): string | undefined {
  if (end?.kind !== "exit" || end.code !== CANNOT_RUN || !/Permission denied/.test(tail)) return undefined;
  return "That file cannot be run by its name. Put its interpreter before it, such as bash or python3.";
}

/** A list of processes or ports looks complete, though it is not. */
function processHint({ command, output, plan }: CommandResult): string | undefined {
  if (plan.confined?.confiner.name !== "bubblewrap" || plan.policy.audience !== "private") return undefined;
  if (!LISTS_PROCESSES.test(command.text) && !OWN_PROCESSES.test(output)) return undefined;
  return "The sandbox shows only its own processes and ports. For the machine's, use request_access with command.";
}

function fileHint({ command, plan: { policy, confined } }: CommandResult, tail: string): string | undefined {
  const isOwners = policy.audience === "private";
  if (NEEDS_ROOT.test(tail) && (DENIED.test(tail) || /sudo:/.test(tail))) {
    const ask = isOwners
      ? " For a system package, use request_access with command, or ask the user to install it."
      : "";
    return `The sandbox has no root. npm install -g, pip install, pipx and uv work without it.${ask}`;
  }
  if (!DENIED.test(tail) && !(ABSENT.test(tail) && REACHES_OUT.test(command.text))) return undefined;
  const tmp = confined?.confiner.name === "bubblewrap" ? "" : " Use $TMPDIR in place of /tmp.";
  const sandbox = `Commands run in a sandbox, where ~ is a HOME of its own.${tmp}`;
  if (!isOwners) return `${sandbox} Only your own folder can be written.`;
  if (READ_ONLY.test(tail) && (GIT_SETTINGS.test(tail) || /\bgit\b/.test(command.text))) {
    return "In a project, git's hooks and config and the settings that editors and shells run are read-only. To change them, or for git init, use request_access with command.";
  }
  return `${sandbox} For one of the user's folders, use request_access with its full path.`;
}

function networkHint({ plan }: CommandResult, tail: string, hasFailed: boolean): string | undefined {
  const { network, audience } = plan.policy;
  if (!network) return hasFailed ? "The network is off: tools.exec.network is false." : undefined;
  // Where the sandbox shares the machine's loopback, a connection is refused like a file.
  const isRefused = plan.confined?.confiner.name !== "bubblewrap" && /Permission denied|not permitted/i.test(tail);
  if (plan.network === "open" || !(NO_ROUTE.test(tail) || isRefused)) return undefined;
  const ask = audience === "private" ? ' Use request_access with host "*" for the open network.' : "";
  return plan.network === "none"
    ? `This machine cannot limit where commands connect, so they have no network.${ask}`
    : `Commands reach the network and the machine's own ports only through the proxy in $HTTPS_PROXY, and this program may ignore proxies. Give it that proxy if it has an option for one.${ask}`;
}

function keyHint({ command, plan }: CommandResult, tail: string, hasFailed: boolean): string | undefined {
  const isNamed = (name: string): boolean => hasFailed && (command.text.includes(name) || tail.includes(name));
  const suspects = plan.egress.standIns.filter(
    ({ name, sentTo }) => sentTo.size === 0 && (KEY_REJECTED.test(tail) || isNamed(name)),
  );
  if (suspects.length === 0) return undefined;
  const each = suspects.map(({ name, hosts }) => (hosts.length > 0 ? `${name} (for ${hosts.join(", ")})` : name));
  return `Commands hold only a stand-in for ${each.join(", ")}, which the proxy replaces in HTTP requests. If the program needs the real value, use request_access with secret. For another host, give secret and host.`;
}

/** Also makes them reachable from the owner's browser. */
export async function describeServers(sandbox: Sandbox | undefined): Promise<string[]> {
  const servers = (await sandbox?.servers()) ?? [];
  return servers.map(
    ({ port, machinePort }) =>
      `A server listens on port ${port}. On this computer, the owner can open it at http://localhost:${machinePort}/`,
  );
}
