import fc from "fast-check";
import { expect, test } from "vitest";
import { UsageError } from "../../../src/lib/errors.ts";
import { isPublic, judgeAddress } from "../../../src/sandbox/network/address-rule.ts";
import { parseWhitelist } from "../../../src/sandbox/network/whitelist.ts";

test.each(
  `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.100.100.200 127.0.0.1 127.255.255.254 168.63.129.16 169.254.169.254 172.16.0.1
  172.31.255.255 192.0.0.192 192.0.2.1 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::7f00:1
  ::ffff:127.0.0.1 ::ffff:a00:1 ::ffff:0:a00:1 64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1 fc00::1
  fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 nonsense`.split(/\s+/),
)("%s is not public", (address) => {
  expect(isPublic(address)).toBe(false);
});

test.each(["1.1.1.1", "172.15.255.255", "172.32.0.0", "100.128.0.0", "2606:4700::1111", "64:ff9b::101:101"])(
  "%s is public",
  (address) => {
    expect(isPublic(address)).toBe(true);
  },
);

test("an IPv4 address inside an IPv6 one is judged as itself", () => {
  const same = fc.property(fc.ipV4(), fc.constantFrom("::ffff:", "64:ff9b::"), (address, prefix) => {
    expect(isPublic(prefix + address)).toBe(isPublic(address));
  });
  fc.assert(same, { seed: 1, numRuns: 500 });
});

test("the whitelist takes ranges, addresses and host names, and allows nothing more", () => {
  const allows = parseWhitelist(["192.168.1.0/24", " 10.0.0.5 ", "fd00::/8", "[::1]", "NAS.local"]);
  for (const address of ["192.168.1.255", "::ffff:192.168.1.7", "10.0.0.5", "fd12::1", "::1"]) {
    expect(allows("any", 80, address)).toBe(true);
  }
  for (const address of ["192.168.2.0", "10.0.0.6", "fe80::1", "127.0.0.1"]) {
    expect(allows("any", 80, address)).toBe(false);
  }
  expect(allows("nas.local.", 80, "10.9.9.9")).toBe(true);
  expect(allows("x.nas.local", 80, "10.9.9.9")).toBe(false);
});

test.each([
  "10.0.0.0/33",
  "10.0.0",
  "10.0.0.256",
  "http://nas",
  "nas:0",
  "nas:70000",
  "*.local",
  "nas/24",
  "10.0.0.0/",
  "",
])("the whitelist entry %j stops the start", (entry) => {
  expect(() => parseWhitelist([entry])).toThrow(UsageError);
});

test("an entry with a port allows that port alone", () => {
  const allows = parseWhitelist(["nas.local:8123", "10.0.0.0/8:22", "[fd00::1]:80", "localhost:5432"]);
  const cases = [
    ["nas.local", 8123, "10.1.1.1"],
    ["any", 22, "10.2.2.2"],
    ["fd00::1", 80, "fd00::1"],
    ["localhost", 5432, "127.0.0.1"],
  ] as const;
  for (const [host, port, address] of cases) {
    expect([allows(host, port, address), allows(host, port + 1, address)]).toEqual([true, false]);
  }
});

test("nanobot's own port is refused on this machine, however that is written, and nowhere else", () => {
  const rule = {
    whitelist: parseWhitelist(["0.0.0.0/0", "::/0"]),
    isOwnPort: (port: number) => port === 18_790,
    interfaces: () => [],
  };
  for (const address of ["127.0.0.1", "127.9.9.9", "0.0.0.0", "::", "::1", "::ffff:127.0.0.1"]) {
    expect([judgeAddress(rule, "a.example", 18_790, address), judgeAddress(rule, "a.example", 80, address)]).toEqual([
      "own",
      "allowed",
    ]);
  }
  expect(judgeAddress(rule, "a.example", 18_790, "93.184.216.34")).toBe("allowed");
  expect(judgeAddress({ ...rule, whitelist: () => false }, "any", 80, "192.168.1.1")).toBe("private");
});

test("the home network is private under its public IPv6 addresses too, and so is this machine", () => {
  const interfaces = () => ["2a02:8070:1:2::10/128", "93.184.216.34/24", "fe80::1/64"];
  const rule = { whitelist: () => false, isOwnPort: () => false, interfaces };
  const verdict = (address: string, host = "a.example") => judgeAddress(rule, host, 80, address);
  expect([verdict("2a02:8070:1:2::5"), verdict("93.184.216.34"), verdict("2a02:9::1", "hub.local")]).toEqual(
    Array(3).fill("private"),
  );
  expect([verdict("2a02:8070:1:3::5"), verdict("93.184.216.35"), verdict("2a02:9::1", "2a02:9::1")]).toEqual(
    Array(3).fill("allowed"),
  );
});
