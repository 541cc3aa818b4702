// The address of a server on this machine.

const LOOPBACK_FOR: Record<string, string> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

/** Where a program on this machine reaches a server that listens on this host and port. */
export function httpOrigin(listeningOn: string, port: number): string {
  const host = LOOPBACK_FOR[listeningOn] ?? listeningOn;
  return `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
}
