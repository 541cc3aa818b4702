// The socket over which Slack and Feishu push events. Each address works once, and an event counts as delivered only
// when the bot has acknowledged it.
import { randomUUID } from "node:crypto";
import type { Server } from "node:http";
import { type WebSocket, WebSocketServer } from "ws";
import { changed } from "./until.ts";

interface Protocol {
  /** Whether a new socket gets the events that were not acknowledged. False plays an absence longer than all retries. */
  redelivers(): boolean;
  opened?(socket: WebSocket, count: number): void;
  received(socket: WebSocket, data: Buffer): void;
}

export function startEventSocket<Ack>(server: Server, protocol: Protocol) {
  const tickets = new Set<string>();
  const sockets: WebSocket[] = [];
  const waiting = new Map<string, { frames: (string | Buffer)[]; resolve(ack: Ack): void }>();
  const counts = { connections: 0 };
  const verifyClient = ({ req }: { req: { url?: string } }) =>
    tickets.delete(/ticket=([\w-]+)/.exec(req.url ?? "")?.[1] ?? "");

  const transmit = (frames: (string | Buffer)[]) => frames.forEach((frame) => sockets.at(-1)?.send(frame));
  const retry = () => waiting.forEach(({ frames }) => transmit(frames));

  new WebSocketServer({ server, verifyClient }).on("connection", (socket) => {
    sockets.push(socket);
    counts.connections++;
    socket.on("error", () => {});
    socket.on("message", (data: Buffer) => (protocol.received(socket, data), changed()));
    socket.on("close", () => (sockets.splice(sockets.indexOf(socket), 1), changed()));
    protocol.opened?.(socket, sockets.length);
    if (!protocol.redelivers()) waiting.clear();
    // Without a greeting from the server, the bot's first ping shows that it is ready.
    else if (protocol.opened) retry();
    else socket.once("message", retry);
    changed();
  });

  return {
    sockets,
    counts,
    /** How many events wait for their acknowledgement. */
    unacknowledged: () => waiting.size,
    ticket() {
      const ticket = randomUUID();
      tickets.add(ticket);
      return ticket;
    },
    /** `framesFor` gets the id that the acknowledgement must name. */
    push(framesFor: (id: string) => (string | Buffer)[]): Promise<Ack> {
      const id = randomUUID();
      const frames = framesFor(id);
      transmit(frames);
      return new Promise((resolve) => waiting.set(id, { frames, resolve }));
    },
    acknowledge(id: string, ack: Ack) {
      waiting.get(id)?.resolve(ack);
      waiting.delete(id);
    },
    disconnect: () => sockets.forEach((socket) => socket.terminate()),
  };
}
