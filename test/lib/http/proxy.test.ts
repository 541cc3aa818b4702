import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { addressForCurl, parseProxy, proxyEnvironment, proxyFor } from "../../../src/lib/http/proxy.ts";
import { sendRequest } from "../../../src/lib/http/request.ts";
import { closing } from "../../e2e/world.ts";
import { serve } from "../../fakes/server.ts";
import { behindProxy, startHttpProxy, startSocksProxy } from "../../fakes/strict-proxy.ts";
import { makeCertificate, startTlsFront } from "../../fakes/tls.ts";

describe("choosing a proxy", () => {
  const chosen = (url: string, env: NodeJS.ProcessEnv, setting?: string) => proxyFor(new URL(url), setting, env)?.host;

  test("the scheme's variable comes before ALL_PROXY, and lower case before upper", () => {
    const env = { HTTPS_PROXY: "http://upper:1", https_proxy: "http://lower:1", ALL_PROXY: "socks5://all:1" };
    expect(["https", "wss", "http", "ws"].map((scheme) => chosen(`${scheme}://a.test`, env))).toEqual([
      "lower:1",
      "lower:1",
      "all:1",
      "all:1",
    ]);
    expect(chosen("https://a.test", { ...env, https_proxy: "" })).toBe("upper:1");
    expect(chosen("http://a.test", { HTTP_PROXY: " me:pw@bare:8080 " })).toBe("bare:8080");
    expect(chosen("https://a.test", { HTTP_PROXY: "http://plain:1" })).toBeUndefined();
  });

  test.each(["localhost", "app.localhost", "127.8.0.1", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0"])(
    "%s ignores the variables, but obeys a setting",
    (host) => {
      const env = { ALL_PROXY: "http://all:1", NO_PROXY: "other.test" };
      expect(chosen(`http://${host}`, env)).toBeUndefined();
      expect(chosen(`http://${host}`, { ...env, NO_PROXY: "*" }, "socks5://own:1")).toBe("own:1");
    },
  );

  test.each([
    ["Corp.test", "corp.test", "notcorp.test"],
    ["x.test, .corp.test", "a.b.corp.test", "corp.test.evil.test"],
    ["x.test *.corp.test", "corp.test.", "test"],
    ["corp.test:443", "corp.test", "corp.test:8443"],
    ["https://corp.test/", "corp.test", "other.test"],
    ["bücher.test", "bücher.test", "bucher.test"],
    ["10.0.0.0/8", "10.2.3.4", "11.2.3.4"],
    ["10.0.0.0/99,10.0.0.1", "10.0.0.1", "10.0.0.10"],
    ["192.168.*", "192.168.4.4", "192.168.evil.test"],
    ["fd00::/8", "[fd12::1]", "[fe80::1]"],
    ["[fd00::1]:443", "[fd00:0::1]", "[fd00::1]:444"],
  ])("NO_PROXY=%s spares %s, but not %s", (list, spared, other) => {
    for (const name of ["NO_PROXY", "no_proxy"]) {
      const env = { HTTPS_PROXY: "http://p:1", [name]: list };
      expect([chosen(`https://${spared}`, env), chosen(`https://${other}`, env)]).toEqual([undefined, "p:1"]);
    }
  });

  test.each(["ftp://p:1", "http://me:se#cret@p:1", "http://me:12/secret@p:1", "yes"])(
    "%s is refused by the variable's name, and never taken as no proxy",
    (value) => {
      expect(() => chosen("https://a.test", { HTTPS_PROXY: value })).toThrow(/^HTTPS_PROXY must be (?!.*cret)/);
    },
  );

  test("other programs get both letter cases, and spare this machine", () => {
    const [proxy, spared] = ["http://p:1", "corp.test,localhost,127.0.0.1,::1"];
    expect(proxyEnvironment({ ALL_PROXY: proxy, NO_PROXY: "corp.test" })).toMatchObject({
      http_proxy: proxy,
      HTTPS_PROXY: proxy,
      no_proxy: spared,
      NO_PROXY: spared,
    });
    expect(proxyEnvironment({ all_proxy: "socks5://p:1" })).not.toHaveProperty("https_proxy");
    expect(proxyEnvironment({})).toEqual({});
    expect(proxyEnvironment({ https_proxy: proxy }, { HTTPS_PROXY: "http://own:1" }).https_proxy).toBe("http://own:1");
    expect(addressForCurl(parseProxy("socks5://me:p%40ss@p")!)).toBe("socks5h://me:p%40ss@p:1080");
    expect(addressForCurl(parseProxy("http://p:80")!)).toBe("http://p:80");
  });
});

describe.each([
  ["HTTP", startHttpProxy],
  ["SOCKS", startSocksProxy],
])("through a proxy that speaks %s", (_kind, startProxy) => {
  const echo = async () =>
    closing(
      await serve(async ({ headers, body }, response) => void response.end(JSON.stringify([headers, body.toString()]))),
    );

  test("a request arrives whole, without the proxy's login", async () => {
    const proxy = closing(await startProxy({ login: "me:p@ss/wörd", refusesTunnels: true }));
    const url = behindProxy((await echo()).url);
    const response = await sendRequest(url, { proxy: proxy.url, method: "POST", body: "hi", headers: { a: "b" } });
    const [headers, body] = JSON.parse(await text(response));
    expect([headers.host, headers.a, headers["proxy-authorization"], body]).toEqual([
      url.slice(7),
      "b",
      undefined,
      "hi",
    ]);
  });

  test.each(["http", "https"])("its failures over %s name it, and not its password", async (scheme) => {
    const proxy = closing(await startProxy({ login: "me:right-one" }));
    const failure = (host: string, address = proxy.url) =>
      sendRequest(`${scheme}://${host}:1`, { proxy: address }).then(String, String);
    const failures = [await failure("unknown.invalid"), await failure("a.test", proxy.url.replace("right", "wrong"))];
    proxy.close();
    failures.push(await failure("a.test"));
    expect(failures).toEqual([
      expect.stringContaining(`${proxy.address} did not connect to unknown.invalid:1`),
      expect.stringContaining("Check the user name and password"),
      expect.stringContaining(`${proxy.address} cannot be reached`),
    ]);
    expect(failures.join()).not.toContain("-one");
  });

  test("the server's certificate is still checked", async () => {
    const proxy = closing(await startProxy());
    const front = closing(await startTlsFront((await echo()).url, closing(makeCertificate()).tls));
    await expect(sendRequest(front.url, { proxy: proxy.url })).rejects.toThrow(/self-signed.*NODE_EXTRA_CA_CERTS/);
  });
});

test.each(["http", "socks5"])("an abort hangs up on a %s proxy that never answers", async (scheme) => {
  const silent = closing(createServer().listen(0, "127.0.0.1"));
  await once(silent, "listening");
  const stop = new AbortController();
  const proxy = `${scheme}://127.0.0.1:${(silent.address() as AddressInfo).port}`;
  const outcome = sendRequest("https://a.test", { proxy, signal: stop.signal }).catch((error: Error) => error.name);
  const [socket] = (await once(silent, "connection")) as [Socket];
  await once(socket, "data");
  stop.abort();
  await once(socket, "close");
  expect(await outcome).toBe("AbortError");
});

test("a SOCKS proxy that is given as an HTTP one is named with the fix", async () => {
  const proxy = closing(await startSocksProxy());
  await expect(sendRequest("https://a.test", { proxy: `http://${proxy.address}` })).rejects.toThrow("Check its scheme");
});
