// The gateway's end of the control socket. manage/control/protocol.ts describes it.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { BirpcReturn } from "birpc";
import { describeError } from "../lib/errors.ts";
import type { Logger } from "../lib/log.ts";
import { openRpc, withShortPath } from "../lib/rpc.ts";
import {
  controlPaths,
  THIS_BUILD,
  type Announcement,
  type GatewayCalls,
  type TerminalCalls,
} from "../manage/control/protocol.ts";
import type { TerminalRequest, TerminalSession, TerminalView } from "../manage/terminal/types.ts";

export interface ControlHandlers extends Pick<GatewayCalls, "status" | "wake" | "runJob"> {
  /** Gives nothing if the terminal had better run its turns itself. */
  openTerminal(request: TerminalRequest, view: TerminalView): Promise<TerminalSession | undefined>;
}

export interface ControlServer {
  /** Takes no new connection, gives the terminals' turns this long to end, and hangs up. */
  close(graceMs: number): Promise<void>;
}

interface Client {
  idle(): Promise<unknown>;
  hangUp(): Promise<void>;
}

/** Call it only while holding the gateway's lock: it replaces what an earlier gateway has left. */
export async function serveControl(state: string, handlers: ControlHandlers, log: Logger): Promise<ControlServer> {
  const paths = controlPaths(state);
  const announcement: Announcement = { build: THIS_BUILD, key: randomBytes(24).toString("hex") };
  const clients = new Set<Client>();
  const server = createServer((socket) => {
    const client = serveClient(socket, announcement.key, handlers, log);
    clients.add(client);
    socket.on("close", () => void client.hangUp().then(() => clients.delete(client)));
  });

  const removeFolder = (): void => rmSync(paths.folder, { recursive: true, force: true });
  removeFolder();
  mkdirSync(paths.folder, { recursive: true, mode: 0o700 });
  await withShortPath(paths.socket, (path) => once(server.listen(path), "listening"));
  chmodSync(paths.socket, 0o600);
  writeFileSync(paths.announcement, JSON.stringify(announcement), { mode: 0o600 });

  return {
    async close(graceMs) {
      server.close();
      removeFolder();
      const idle = Promise.allSettled([...clients].map((client) => client.idle()));
      await Promise.race([idle, sleep(graceMs, undefined, { ref: false })]);
      // The answers to the calls that have just ended go out first.
      await sleep(0);
      await Promise.all([...clients].map((client) => client.hangUp()));
    },
  };
}

function serveClient(socket: Socket, key: string, handlers: ControlHandlers, log: Logger): Client {
  let opening: Promise<TerminalSession | undefined> = Promise.resolve(undefined);
  let closed: Promise<void> | undefined;

  async function session(): Promise<TerminalSession> {
    const opened = await opening;
    if (!opened) throw new Error("No terminal session is open.");
    return opened;
  }

  /** A terminal that has gone can neither see an answer nor approve a command, so its work ends with it. */
  const closeSession = (): Promise<void> =>
    (closed ??= opening
      .catch(() => undefined)
      .then((opened) => opened?.close())
      .catch((error: unknown) => log.error({}, describeError(error))));

  const lines = createInterface({ input: socket }).on("error", () => {});
  lines.once("line", (offered) => {
    if (offered !== key) return void socket.destroy();
    const calls: GatewayCalls = {
      ...handlers,
      openTerminal: async (request) => (await (opening = handlers.openTerminal(request, viewOver(terminal))))?.model,
      send: async (text, options) => (await session()).send(text, options),
      idle: async () => (await session()).idle(),
      stop: async () => (await session()).stop(),
      abort: async () => (await session()).abort(),
      isSavingMemory: async () => (await session()).isSavingMemory(),
      skillNames: async () => (await session()).skillNames(),
      usage: async () => (await session()).usage(),
      close: closeSession,
    };
    const terminal = openRpc<TerminalCalls, GatewayCalls>(socket, lines, calls, UNANSWERED);
  });

  return {
    idle: async () => (await opening)?.idle(),
    hangUp() {
      socket.destroy();
      return closeSession();
    },
  };
}

const UNANSWERED: (keyof TerminalCalls)[] = ["startTurn", "show", "endTurn", "post", "log", "withdraw"];

/** The view of the terminal at the other end of the socket. */
function viewOver(terminal: BirpcReturn<TerminalCalls, GatewayCalls>): TerminalView {
  let questions = 0;
  return {
    startTurn: (entry) => void terminal.startTurn(entry),
    show: (event) => void terminal.show(event),
    endTurn: () => void terminal.endTurn(),
    post: (reply, closes) => void terminal.post(reply, closes),
    log: (level, fields, message) => void terminal.log(level, fields, message),
    ask: (question, signal) =>
      new Promise((resolve) => {
        if (signal.aborted) return resolve("no");
        const number = ++questions;
        const withdraw = (): void => {
          void terminal.withdraw(number);
          resolve("no");
        };
        signal.addEventListener("abort", withdraw, { once: true });
        terminal
          .ask(number, question)
          .then(resolve, () => resolve("no"))
          .finally(() => signal.removeEventListener("abort", withdraw));
      }),
  };
}
