// `nanobot gateway`.
import { InvalidArgumentError, type Command } from "commander";
import type { DaemonOptions } from "../gateway/daemon.ts";
import { listenForStop } from "../lib/signals.ts";
import { defineService } from "./service.ts";

export function define(command: Command): void {
  command
    .option("--verbose", "log more")
    .option("-p, --port <number>", "the port of the console and /health (default: gateway.port)", parsePort)
    .action(() => runGateway(command.optsWithGlobals<DaemonOptions>()));
  defineService(command);
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new InvalidArgumentError("A port is a number up to 65535.");
}

/** If `onStarted` throws, the gateway stops again, and this rejects. */
export async function runGateway(options: DaemonOptions): Promise<void> {
  const { runDaemon } = await import("../gateway/daemon.ts");
  const stop = listenForStop({ onRepeat: "ignore" });
  let failure: unknown;
  function onStarted(origin: string | undefined): void {
    try {
      options.onStarted?.(origin);
    } catch (error) {
      failure = error;
      stop.abort();
    }
  }
  await runDaemon({ ...options, onStarted }, stop.signal);
  if (failure) throw failure;
  // A request that is still on its way must not hold up the stop.
  process.exit(0);
}
