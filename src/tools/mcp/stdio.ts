// Talks to a local MCP server over its stdin and stdout.
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import {
  parseJSONRPCMessage,
  serializeMessage,
  type JSONRPCMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { describeError } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text/clip.ts";
import { parseIfJson } from "../../lib/text/keys.ts";
import { serverScript } from "../../sandbox/processes/watchdog.ts";
import type { Launch } from "./launch.ts";
import { repairFrame } from "./repair.ts";

const MAX_MESSAGE_CHARS = 32 * 2 ** 20;

/**
 * The SDK's stdio transport ends only its direct child, such as npx, and only if nanobot exits cleanly. This one ends
 * the server's whole process group, however nanobot exits.
 */
export class TetheredTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;

  readonly #launch: Launch;
  readonly #mask: (text: string) => string;
  /** The start of a line whose end has not arrived. */
  #partial = "";
  #child?: ChildProcess;
  #closing?: Promise<void>;
  #exited?: Promise<unknown>;
  #exitReason?: string;
  #stderr = "";

  constructor(launch: Launch, mask: (text: string) => string) {
    this.#launch = launch;
    this.#mask = mask;
  }

  /** Why the server ended, if we did not end it, with the last of its stderr. */
  get ending(): string | undefined {
    const said = oneLine(this.#mask(this.#stderr)).slice(-800);
    return this.#exitReason && (said ? `${this.#exitReason}, after saying: ${said}` : this.#exitReason);
  }

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.#launch;
    const child = spawn("/bin/sh", ["-c", serverScript(), "sh", command, ...args], {
      cwd,
      env,
      detached: true,
      stdio: ["pipe", "pipe", "pipe", "pipe"],
    });
    await once(child, "spawn");
    this.#child = child;
    this.#exited = once(child, "close");
    for (const stream of child.stdio) stream?.on("error", (error: Error) => this.onerror?.(error));
    child.stdout.setEncoding("utf8").on("data", (text: string) => this.#receive(text));
    child.stderr.setEncoding("utf8").on("data", (text: string) => (this.#stderr = (this.#stderr + text).slice(-8000)));
    child.on("exit", (code, signal) => {
      if (!this.#closing) this.#exitReason = signal ? `it was ended by ${signal}` : `it exited with code ${code}`;
      child.stdio[3]?.destroy();
      void this.close();
    });
    if (this.#closing) await this.#stop();
  }

  send(message: JSONRPCMessage): Promise<void> {
    // A write fails only when the server has gone, and its exit tells why.
    this.#child?.stdin?.write(serializeMessage(message));
    return Promise.resolve();
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#stop());
  }

  #receive(text: string): void {
    const [first, ...others] = text.split("\n");
    const lines = [this.#partial + first, ...others];
    this.#partial = lines.pop() ?? "";
    if (this.#partial.length > MAX_MESSAGE_CHARS) {
      this.#partial = "";
      this.#exitReason ??= `it sent a message that is too large (over ${MAX_MESSAGE_CHARS / 2 ** 20} MB)`;
      void this.close();
    }
    // Servers also print banners and logs here.
    for (const message of lines.map((line) => parseIfJson(line.trim())).filter(Boolean)) {
      try {
        this.onmessage?.(parseJSONRPCMessage(repairFrame(message)));
      } catch (error) {
        this.onerror?.(new Error(describeError(error)));
      }
    }
  }

  /** Closes the server's stdin, and then has the watchdog send SIGTERM and SIGKILL. */
  async #stop(): Promise<void> {
    const child = this.#child;
    if (child?.pid) {
      const wait = (ms: number): Promise<unknown> => Promise.race([this.#exited, delay(ms, undefined, { ref: false })]);
      child.stdin?.end();
      await wait(500);
      child.stdio[3]?.destroy();
      await wait(1500);
      try {
        process.kill(-child.pid, "SIGKILL");
      } catch {
        // The watchdog has done it.
      }
      for (const stream of child.stdio) stream?.destroy();
    }
    this.onclose?.();
  }
}
