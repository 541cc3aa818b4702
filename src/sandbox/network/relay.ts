// nanobot's side of inside/relay.pl, which connects a sandbox that has a loopback of its own to the outside.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import type { Writable } from "node:stream";
import { withShortPath } from "../../lib/rpc.ts";

/** Above the ports that Linux hands out by itself, and none that servers are known to want. */
export const RELAY_PORT = 61_080;
const HEADER_BYTES = 5;
const ADDRESSES = 2 ** 16;
const DIAL_TIMEOUT_MS = 10_000;

/** The proxy's address for one command. The relay reads the command's number from it. */
export function relayAddress(command: number): string {
  const number = command % ADDRESSES;
  return `127.1.${number >> 8}.${number & 255}:${RELAY_PORT}`;
}

export interface Relay {
  /** The Unix socket that the sandbox is to mount. */
  socket: string;
  /** Call it once the sandbox has started, with the relay's descriptor 3. The socket's name is then removed. */
  attach(requests: Writable): void;
  /** Connects to a server in the sandbox. Undefined if none listens on that port. */
  dial(port: number): Promise<Socket | undefined>;
  close(): void;
}

/** `onConnection` gets each connection that a command makes to the proxy. */
export async function openRelay(
  folder: string,
  onConnection: (socket: Socket, command: number | undefined) => void,
): Promise<Relay> {
  const path = join(folder, `relay-${randomBytes(6).toString("hex")}`);
  const dialled = new Map<number, (socket?: Socket) => void>();
  let requests: Writable | undefined;
  let tickets = 0;

  const server = createServer({ allowHalfOpen: true }, (socket) => {
    socket.on("error", () => socket.destroy());
    socket.once("readable", () => {
      const header = socket.read(HEADER_BYTES) as Buffer | null;
      if (header?.length !== HEADER_BYTES) return void socket.destroy();
      const [letter, number] = [header.toString("latin1", 0, 1), header.readUInt32BE(1)];
      if (letter === "C") return onConnection(socket, number);
      const waiting = dialled.get(number);
      if (letter !== "D" || !waiting) socket.destroy();
      waiting?.(letter === "D" ? socket : undefined);
    });
  });
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  await withShortPath(path, (short) => once(server.listen(short), "listening"));

  return {
    socket: path,
    attach(descriptor) {
      requests = descriptor;
      rmSync(path, { force: true });
    },
    dial: (port) =>
      new Promise((resolve) => {
        if (!requests?.writable) return resolve(undefined);
        const ticket = ++tickets;
        const timer = setTimeout(answer, DIAL_TIMEOUT_MS).unref();
        function answer(socket?: Socket): void {
          clearTimeout(timer);
          dialled.delete(ticket);
          resolve(socket);
        }
        dialled.set(ticket, answer);
        requests.write(`${ticket} ${port}\n`);
      }),
    close() {
      server.close();
      rmSync(path, { force: true });
      for (const answer of dialled.values()) answer();
    },
  };
}
