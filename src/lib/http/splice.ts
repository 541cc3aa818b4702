// Joins two connections.
import type { Duplex } from "node:stream";

/** Passes bytes both ways. One side may stop sending and still read the other's answer. */
export function splice(first: Duplex, second: Duplex): void {
  for (const [from, to] of [
    [first, second],
    [second, first],
  ] as const) {
    from.on("error", () => to.destroy()).pipe(to);
    const onClose = (): unknown => (from.readableEnded ? to.end(() => to.destroy()) : to.destroy());
    if (from.destroyed) onClose();
    else from.once("close", onClose);
  }
}
