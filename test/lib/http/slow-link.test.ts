import net from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { sendRequest } from "../../../src/lib/http/request.ts";
import { closing } from "../../e2e/world.ts";
import { serve } from "../../fakes/server.ts";

test("an address that takes seconds to connect is not given up", async () => {
  const server = closing(await serve(async (_request, response) => void response.end("arrived")));
  // Loopback cannot be slow, so this fails as Node does when the wait for an address is shorter than the link needs.
  const connect = net.Socket.prototype.connect;
  const waits: number[] = [];
  const slow = vi.spyOn(net.Socket.prototype, "connect").mockImplementation(function (this: net.Socket, args: unknown) {
    const [options] = args as [net.TcpSocketConnectOpts];
    waits.push(options.autoSelectFamilyAttemptTimeout ?? net.getDefaultAutoSelectFamilyAttemptTimeout());
    if (waits.at(-1)! > 4000) return connect.call(this, args as string);
    const errors = ["ETIMEDOUT", "ENETUNREACH"].map((code) => Object.assign(new Error(code), { code }));
    setImmediate(() => this.destroy(new AggregateError(errors)));
    return Object.assign(this, { connecting: true });
  });
  onTestFinished(() => slow.mockRestore());
  expect(await text(await sendRequest(server.url))).toBe("arrived");
  expect(waits[0]).toBeGreaterThan(2000);
});
