// Starts a command as nanobot's own child, where the runner cannot: outside the sandbox, or on a machine with no Perl.
// Whatever such a command starts ends with it.
import { spawn } from "node:child_process";
import type { Duplex } from "node:stream";
import type { CommandEnd, CommandLaunch, Starter } from "./command.ts";
import { signalNamed } from "./runner.ts";
import { descendantsOf, ownProcesses, signalAll } from "./table.ts";
import { commandScript } from "./watchdog.ts";

/** How long to wait for the end of the output, which never comes if a process that got away holds the pipe. */
const DRAIN_MS = 1000;
/** Landlock's launcher says this before every command on Linux older than 6.10. */
const LAUNCHER_NOTICE = /^landlock-run: partial enforcement.*\n/;

/** `onSpawn` is told the id of the outermost process. */
export function directStarter({ argv, cwd, env, takesInput }: CommandLaunch, onSpawn?: (pid: number) => void): Starter {
  return (command) => {
    const child = spawn("/bin/sh", ["-c", commandScript(takesInput), "sh", ...argv], {
      cwd,
      env,
      detached: true,
      stdio: ["pipe", "pipe", "ignore", "pipe", "pipe"],
    });
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- Node's types do not follow `stdio` past three.
    const [stdin, stdout, , control, lifeline] = child.stdio as unknown as [Duplex, Duplex, null, Duplex, Duplex];
    for (const pipe of [stdin, stdout, control, lifeline]) pipe.on("error", () => {});
    if (child.pid) onSpawn?.(child.pid);

    stdout.on("data", (chunk: Buffer) => {
      const [notice = ""] = LAUNCHER_NOTICE.exec(chunk.toString("latin1", 0, 200)) ?? [];
      command.printed(chunk.subarray(notice.length));
    });
    const drained = new Promise((resolve) => stdout.once("close", resolve));

    let isEnding = false;
    function end(how: CommandEnd): void {
      if (isEnding) return;
      isEnding = true;
      lifeline.destroy();
      stdin.destroy();
      // The extra turn of the event loop reads what arrived while we were busy.
      const timer = setTimeout(() => setImmediate(() => stdout.destroy()), DRAIN_MS);
      void drained.then(() => {
        clearTimeout(timer);
        control.destroy();
        child.unref();
        command.exit(how);
        command.finish();
      });
    }

    let report = "";
    control.on("data", (text: Buffer) => {
      const reported = parseReport((report += text.toString()));
      if (reported) end(reported);
    });
    child.once("exit", (_code, signal) => signal && end({ kind: "signal", signal }));
    child.once("error", (error) => {
      command.printed(Buffer.from(`Cannot start the command in ${cwd}: ${error.message}\n`));
      end({ kind: "exit", code: 127 });
    });
    return {
      write: (input) => void stdin.write(input),
      endInput: () => void stdin.end(),
      kill(signal) {
        if (signal === "SIGTERM") return signalAll(descendantsOf(child.pid ?? -1, ownProcesses()), signal);
        end({ kind: "signal", signal });
        control.destroy();
      },
    };
  };
}

/**
 * Reads the shell's report. Status 128 + n can mean `exit` or signal n. For a signal, a line such as "Killed" comes
 * first.
 */
function parseReport(report: string): CommandEnd | undefined {
  const match = /status (\d+)\n$/.exec(report);
  if (!match) return undefined;
  const code = Number(match[1]);
  const signal = signalNamed(code - 128);
  return signal && match.index > 0 ? { kind: "signal", signal } : { kind: "exit", code };
}
