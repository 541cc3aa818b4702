// One sandbox's side of the network: where its commands reach the proxy, and where the owner reaches its servers.
import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import { splice } from "../../lib/http/splice.ts";
import { isListening } from "../processes/table.ts";
import type { Egress } from "./egress.ts";
import { claimPort } from "./own-ports.ts";
import type { Proxy } from "./proxy.ts";
import { openRelay, type Relay } from "./relay.ts";

/** Each costs nanobot a descriptor or two, of which it must have enough left for itself. */
const MAX_CONNECTIONS = 400;
const MAX_FORWARDED_PORTS = 20;

/** What is known of where a connection to the proxy comes from. */
interface ConnectionSource {
  command?: number;
  /** Whether it has the open network. Such commands have a port of their own, which the others cannot reach. */
  isOpen: boolean;
}

export interface NetworkHost {
  /** The rights of that command. If it is unknown or gone, of the latest one that has the same kind of network. */
  egressOf(source: ConnectionSource): Egress | undefined;
  /** The ports on which the sandbox's processes listen on the machine's own loopback. */
  portsOnMachine(): number[];
  /** The owner has connected to one of the sandbox's servers. */
  onVisit(): void;
}

export class SandboxNetwork {
  readonly #host: NetworkHost;
  readonly #sockets = new Set<Socket>();
  /** By the port in the sandbox, the server that leads there from the machine's loopback. */
  readonly #forwards = new Map<number, Promise<{ server: Server; port: number } | undefined>>();
  readonly #listeners = new Map<boolean, Promise<{ server: Server; port: number }>>();
  #relay: Relay | undefined;
  #proxy: Promise<Proxy> | undefined;

  constructor(host: NetworkHost) {
    this.#host = host;
  }

  /** For a sandbox that is about to get a loopback of its own. */
  async openRelay(folder: string): Promise<Relay> {
    this.#relay?.close();
    return (this.#relay = await openRelay(folder, (socket, command) =>
      this.#serve(socket, { command, isOpen: false }),
    ));
  }

  /** The proxy's port on the machine's loopback, for commands that share that. */
  async proxyPort({ isOpen }: ConnectionSource): Promise<number> {
    const listener = this.#listeners.get(isOpen) ?? listen(0, (socket) => this.#serve(socket, { isOpen }));
    this.#listeners.set(isOpen, listener);
    return (await listener).port;
  }

  /** Connects to one of the sandbox's own servers. Undefined if none listens on that port. */
  async #connectToOwn(port: number): Promise<Socket | undefined> {
    const relayed = await this.#relay?.dial(port);
    if (relayed || !this.#host.portsOnMachine().includes(port)) return relayed;
    const socket = connect({ host: "localhost", port, allowHalfOpen: true, noDelay: true });
    return once(socket, "connect").then(
      () => socket,
      () => undefined,
    );
  }

  /** The proxy's code is loaded at the first connection, since most commands make none. */
  #serve(socket: Socket, source: ConnectionSource): void {
    const egress = this.#host.egressOf(source);
    if (!this.#admit(socket) || !egress) {
      egress?.remark(`A connection was refused, because ${MAX_CONNECTIONS} are open already.`);
      return void socket.destroy();
    }
    this.#proxy ??= import("./proxy.ts").then(({ createProxy }) => createProxy((port) => this.#connectToOwn(port)));
    this.#proxy.then(
      (proxy) => proxy.serve(socket, egress),
      () => socket.destroy(),
    );
  }

  #admit(socket: Socket): boolean {
    socket.on("error", () => socket.destroy()).once("close", () => this.#sockets.delete(socket));
    return this.#sockets.add(socket).size <= MAX_CONNECTIONS;
  }

  /**
   * Makes these ports of the sandbox's own loopback, and no others, reachable from the machine's. Each keeps its number
   * unless that is taken or `isReserved`. Returns the machine's port for each.
   */
  async forward(ports: number[], isReserved: (port: number) => boolean): Promise<Map<number, number>> {
    const wanted = ports.slice(0, MAX_FORWARDED_PORTS);
    for (const [port, forward] of this.#forwards) {
      if (wanted.includes(port)) continue;
      this.#forwards.delete(port);
      void forward.then((each) => each?.server.close());
    }
    for (const port of wanted.filter((each) => !this.#forwards.has(each))) {
      const visit = (socket: Socket): void => void this.#visit(socket, port);
      const listening = listen(isReserved(port) || isListening(port) ? 0 : port, visit).catch(() => listen(0, visit));
      this.#forwards.set(
        port,
        listening.catch(() => undefined),
      );
    }
    const outside = await Promise.all(wanted.map(async (port) => (await this.#forwards.get(port))?.port));
    return new Map(wanted.flatMap((port, index) => (outside[index] ? [[port, outside[index]]] : [])));
  }

  async #visit(visitor: Socket, port: number): Promise<void> {
    this.#host.onVisit();
    const server = this.#admit(visitor) ? await this.#relay?.dial(port) : undefined;
    if (server) splice(visitor, server);
    else visitor.destroy();
  }

  close(): void {
    this.#relay?.close();
    for (const listener of this.#listeners.values()) {
      void listener.then(
        ({ server }) => server.close(),
        () => {},
      );
    }
    void this.forward([], () => false);
    for (const socket of this.#sockets) socket.destroy();
  }
}

async function listen(port: number, onConnection: (socket: Socket) => void): Promise<{ server: Server; port: number }> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, onConnection);
  await once(server.listen(port, "127.0.0.1"), "listening");
  // Too many open files, say. That connection is lost, and the server goes on.
  server.on("error", () => {});
  return { server, port: claimPort(server) };
}
