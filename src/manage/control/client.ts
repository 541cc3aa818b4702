// A command's end of the control socket.
import { once } from "node:events";
import type { Config } from "../../config/config.ts";
import { ConflictError } from "../../lib/errors.ts";
import {
  controlPaths,
  readAnnouncement,
  THIS_BUILD,
  type GatewayCalls,
  type GatewayStatus,
  type TerminalCalls,
} from "./protocol.ts";

/** A gateway that takes longer to greet is suspended or stuck. */
const GREETING_S = 5;

export interface GatewayConnection {
  gateway: GatewayCalls;
  status: GatewayStatus;
  isOpen(): boolean;
  close(): void;
}

/**
 * Connects to the running gateway, or gives undefined when there is none.
 * Throws a `ConflictError` when it is of another version, or does not answer.
 */
export async function connectToGateway(
  { paths }: Config,
  terminal: Partial<TerminalCalls> = {},
): Promise<GatewayConnection | undefined> {
  const announcement = readAnnouncement(paths.state);
  if (!announcement) return undefined;
  const [{ connect }, { createInterface }, { ConnectionClosed, openRpc, withShortPath }] = await Promise.all([
    import("node:net"),
    import("node:readline"),
    import("../../lib/rpc.ts"),
  ]);
  const socket = await withShortPath(controlPaths(paths.state).socket, async (path) => {
    const connecting = connect(path);
    return once(connecting, "connect").then(() => connecting);
  }).catch(() => undefined);
  if (!socket) return undefined;
  if (announcement.build !== THIS_BUILD) {
    socket.destroy();
    throw new ConflictError(
      `The gateway runs nanobot ${announcement.build}, and this command is ${THIS_BUILD}. Restart the gateway.`,
    );
  }

  socket.write(`${announcement.key}\n`);
  const gateway = openRpc<GatewayCalls, Partial<TerminalCalls>>(socket, createInterface({ input: socket }), terminal);
  let isLate = false;
  const deadline = setTimeout(() => {
    isLate = true;
    socket.destroy();
  }, GREETING_S * 1000);
  try {
    return { gateway, status: await gateway.status(), isOpen: () => socket.writable, close: () => socket.destroy() };
  } catch (error) {
    socket.destroy();
    if (isLate) throw new ConflictError(`The gateway did not answer within ${GREETING_S} s. Restart it.`);
    // It is stopping.
    if (error instanceof ConnectionClosed) return undefined;
    throw error;
  } finally {
    clearTimeout(deadline);
  }
}

/** Undefined when no gateway is running. Throws as `connectToGateway` does. */
export async function gatewayStatus(config: Config): Promise<GatewayStatus | undefined> {
  const connection = await connectToGateway(config);
  connection?.close();
  return connection?.status;
}

/** Has a running gateway act at once on what this command has stored: a reply to send, or a person who is revoked. */
export async function wakeGateway(config: Config): Promise<void> {
  const connection = await connectToGateway(config);
  // A gateway that stops meanwhile finds the change at its next start.
  await connection?.gateway.wake().catch(() => {});
  connection?.close();
}
