import { expect, test, vi } from "vitest";
import { webTools } from "../../../src/tools/web/tools.ts";
import { closing } from "../../e2e/world.ts";
import { sendJson, serve } from "../../fakes/server.ts";
import { behindProxy, startHttpProxy } from "../../fakes/strict-proxy.ts";
import { configWith } from "./tools.ts";

// This machine knows known.test, as a private address, and no other name.
vi.mock("node:dns", () => ({
  lookup: (host: string, _options: object, done: (error: Error | null, found?: object[]) => void) =>
    host === "known.test" ? done(null, [{ address: "127.0.0.1", family: 4 }]) : done(new Error("ENOTFOUND")),
}));

async function open(ssrfWhitelist: string[] = []) {
  const proxy = closing(await startHttpProxy());
  const site = closing(
    await serve(async ({ url, headers }, response) => {
      const location = url.searchParams.get("to");
      if (location) response.writeHead(302, { location }).end();
      else sendJson(response, 200, { results: [{ url: `page of ${headers.host}` }] });
    }),
  );
  const web = { proxy: proxy.url, search: { baseUrl: behindProxy(site.url) } };
  const [fetch, search] = webTools(configWith({ web, ssrfWhitelist })).map(
    (tool) => (input: object) => tool.run(input, {}, new AbortController().signal),
  );
  return { proxy, port: new URL(site.url).port, fetch: (url: string) => fetch({ url }), search };
}

test("both tools use tools.web.proxy", async () => {
  const { port, fetch, search } = await open(["service.test"]);
  expect(await fetch(`http://service.test:${port}`)).toContain(`page of service.test:${port}`);
  expect(await search({ query: "rye" })).toContain(`page of service.test:${port}`);
});

test.each([
  "http://127.0.0.1",
  "https://known.test",
  "http://known.test",
  "https://localhost",
  "https://printer",
  "https://nas.local.",
  "http://only-the-proxy-knows.test",
])("the proxy is not asked for %s, directly or after a redirect", async (origin) => {
  const { proxy, port, fetch } = await open(["service.test"]);
  const redirect = `http://service.test:${port}/?to=${origin}:${port}`;
  await expect(fetch(`${origin}:${port}`)).rejects.toThrow("tools.ssrfWhitelist");
  await expect(fetch(redirect)).rejects.toThrow("tools.ssrfWhitelist");
  expect(proxy.asked).toEqual([`GET ${redirect}`]);
});

test("for plain HTTP the proxy gets the checked address, and for HTTPS the name", async () => {
  const { proxy, port, fetch } = await open(["127.0.0.1"]);
  expect(await fetch(`http://known.test:${port}`)).toContain(`page of known.test:${port}`);
  // The site speaks no TLS, as a private server could not for that name.
  await expect(fetch(`https://other.test:${port}`)).rejects.toThrow("through the proxy");
  expect(proxy.asked).toEqual([`CONNECT 127.0.0.1:${port}`, `CONNECT other.test:${port}`]);
});
