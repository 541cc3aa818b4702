// The rule that `web_fetch` and commands share. It is given the addresses, so nothing here is looked up or connected to.
import { describe, expect, it } from "vitest";
import { judgeHost } from "../../src/sandbox/network/address-rule.ts";
import { parseWhitelist } from "../../src/sandbox/network/whitelist.ts";

const OWN_PORT = 18_790;
const rule = { whitelist: parseWhitelist(["nas.local"]), isOwnPort: (port) => port === OWN_PORT, interfaces: () => [] };
const loopback = [{ address: "127.0.0.1", family: 4 }];

describe("a host that only the user's proxy can look up", () => {
  it.each([
    ["service.test", 443, true],
    ["printer.local", 443, false],
    ["nas.local", 443, true],
    ["nas.local", OWN_PORT, false],
  ])("%s, port %i: %s", (host, port, isAllowed) => {
    expect(judgeHost(rule, host, port, []).isAllowed).toBe(isAllowed);
  });
});

it("a host that was looked up is judged by its addresses", () => {
  expect(judgeHost(rule, "service.test", 443, loopback)).toEqual({ isAllowed: false, allowed: [], isOwn: false });
  expect(judgeHost(rule, "nas.local", 443, loopback)).toEqual({ isAllowed: true, allowed: loopback, isOwn: false });
  expect(judgeHost(rule, "nas.local", OWN_PORT, loopback)).toEqual({ isAllowed: false, allowed: [], isOwn: true });
});
