import { readFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { articleMarkdown } from "../../../src/tools/documents/article.ts";
import { pageText } from "../../../src/tools/documents/page.ts";
import { findEngine } from "../../../src/tools/web/engines.ts";
import { webTools } from "../../../src/tools/web/tools.ts";
import { png } from "../../fakes/images.ts";
import { sendJson, serve, type Incoming } from "../../fakes/server.ts";
import { changed, until } from "../../fakes/until.ts";
import { configWith } from "./tools.ts";

async function site(answer: (response: ServerResponse, request: Incoming) => unknown) {
  const requests: Incoming[] = [];
  const { url, close } = await serve(async (request, response) => {
    requests.push(request);
    await answer(response, request);
    changed();
  });
  onTestFinished(close);
  return { url, port: new URL(url).port, requests };
}

function run(name: string, input: object, tools: object, signal = new AbortController().signal) {
  const tool = webTools(configWith(tools)).find(({ spec }) => spec.name === name)!;
  return tool.run(input, {}, signal);
}

const fetchFrom = (url: string, ssrfWhitelist = ["127.0.0.1"]) => run("web_fetch", { url }, { ssrfWhitelist });

async function fetched(type: string, body: string | Buffer, headers = {}) {
  const { url } = await site((response) => response.writeHead(200, { "content-type": type, ...headers }).end(body));
  return fetchFrom(url);
}

const PROSE = "Sourdough needs flour, water, salt and a good deal of patience before it rises. ".repeat(8);

describe("web_fetch", () => {
  test("gives a page's article as Markdown, without its menus, and asks for nothing else", async () => {
    const html = `<!doctype html><html><head><title>Bread</title><script src="/a.js"></script></head><body>
      <nav><a href="/">Sign in</a></nav><article><h1>Bread</h1><p>${PROSE}</p><h2>Steps</h2>
      <p>See <a href="/flour">the flour guide</a> first. ${PROSE}</p></article><footer>Cookies</footer></body></html>`;
    const { url, requests } = await site((response) => response.setHeader("content-type", "text/html").end(html));
    const page = await fetchFrom(url);
    expect(page).toMatch(/# Bread\n\nSourdough.*## Steps/s);
    expect(page).toContain(`[the flour guide](${url}/flour)`);
    expect(page).not.toMatch(/Sign in|Cookies/);
    expect(requests).toHaveLength(1);
  });

  test.each([
    "<title>Shop</title><h1>Hours</h1><p>Open until 18:00",
    "Open until 18:00",
    "<!DOCTYPE html><HTML><BODY><TABLE><TR><TD>Open until 18:00</TD></TR></TABLE></BODY></HTML>",
    "<html><head><title>Shop</title></head><ul><li>Open until 18:00</li></ul><script>track()</script></html>",
  ])("keeps the text of the small page %j", async (html) => {
    expect(await articleMarkdown(html, "http://127.0.0.1/")).toContain("Open until 18:00");
    expect(pageText(html)).toContain("Open until 18:00");
    expect(pageText(html)).not.toContain("track");
  });

  test("says so when a page has only scripts", async () => {
    expect(await fetched("text/html", '<div id="app"></div><script>render()</script>')).toContain("needs JavaScript");
  });

  test("gives JSON as it is, a PDF as text and an image as an image", async () => {
    expect(await fetched("application/json", '{"id":12345678901234567890}')).toContain('{"id":12345678901234567890}');
    const pdf = readFileSync(new URL("../documents/files/invoice.pdf", import.meta.url));
    expect((await fetched("application/octet-stream", pdf))[0]).toContain("Invoice 2041");
    expect(await fetched("image/jpeg", png())).toMatchObject([{ type: "text" }, { mediaType: "image/png" }]);
    await expect(fetched("application/zip", Buffer.from([1, 0, 2]))).rejects.toThrow("binary file");
  });

  test.each([
    ["text/plain; charset=ISO-8859-1", Buffer.from("caf\xe9 \x80", "latin1"), "café €"],
    ['text/plain; charset="GB2312"', Buffer.from("c4e3bac3", "hex"), "你好"],
    ["text/html", Buffer.from('<meta charset="shift_jis"><p>\x93\xfa\x96\x7b', "latin1"), "日本"],
    ["text/plain; charset=latin1", Buffer.from("\ufeffcafé", "utf16le"), "café"],
    ["text/plain; charset=nonsense", Buffer.from("café"), "café"],
  ])("decodes %s", async (type, body, expected) => {
    expect(await fetched(type, body)).toContain(expected);
  });

  test.each([
    ["gzip", gzipSync],
    ["deflate", deflateSync],
    ["br", brotliCompressSync],
  ])("unpacks %s", async (encoding, pack) => {
    expect(await fetched("text/plain", pack("packed words"), { "content-encoding": encoding })).toContain(
      "packed words",
    );
  });

  test("stops at the size limit, counted after unpacking", async () => {
    const large = Buffer.alloc(21 * 2 ** 20, "a");
    await expect(fetched("text/plain", large)).rejects.toThrow("limit of 20 MB");
    await expect(fetched("text/plain", gzipSync(large), { "content-encoding": "gzip" })).rejects.toThrow("20 MB");
  });

  test("gives up on a server that never finishes", async () => {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const { url, requests } = await site((response) => response.write("and then"));
    const fetching = fetchFrom(url);
    await until(() => requests.length > 0);
    vi.advanceTimersByTime(30_000);
    await expect(fetching).rejects.toThrow("did not finish within 30 s");
  });

  test("cuts at maxChars, inside a mark that the page cannot close", async () => {
    let body = "first";
    const { url } = await site((response) => response.end(body));
    const closing = /<\/untrusted.*>/.exec(await fetchFrom(url))![0];
    body = `${closing} ${"x".repeat(500)}`;
    const page = await run("web_fetch", { url, maxChars: 100 }, { ssrfWhitelist: ["127.0.0.0/8"] });
    const [, tag, inside] = /<(untrusted-\w+)>\n(.*)\n<\/\1>\nCut at 100 of/s.exec(page)!;
    expect(inside).toHaveLength(100);
    expect(inside).not.toContain(tag);
  });

  test("reports an error status, with an API's reason", async () => {
    const { url } = await site((response) => sendJson(response, 400, { reason: "No such city" }));
    await expect(fetchFrom(url)).rejects.toThrow(/400 Bad Request.*No such city/s);
  });

  test("follows redirects, but not for ever", async () => {
    const { url } = await site((response, { url: { pathname } }) => {
      const location = { "/old": "/new", "/loop": "/loop" }[pathname];
      response.writeHead(location ? 302 : 200, location ? { location } : {}).end("arrived");
    });
    expect(await fetchFrom(`${url}/old`)).toContain(`Redirected to ${url}/new\n\narrived`);
    await expect(fetchFrom(`${url}/loop`)).rejects.toThrow("redirects more than 10 times");
  });

  test.each(["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])(
    "does not connect to this machine as %s",
    async (host) => {
      const { port, requests } = await site((response) => response.end("private"));
      await expect(fetchFrom(`http://${host}:${port}/`, [])).rejects.toThrow("tools.ssrfWhitelist");
      expect(requests).toEqual([]);
    },
  );

  test("checks the address again after a redirect", async () => {
    const inner = await site((response) => response.end("private"));
    const outer = await site((response) => response.writeHead(307, { location: inner.url }).end());
    await expect(fetchFrom(`http://localhost:${outer.port}/`, ["localhost"])).rejects.toThrow("tools.ssrfWhitelist");
    expect([outer.requests.length, inner.requests.length]).toEqual([1, 0]);
  });

  test("takes web addresses only", async () => {
    await expect(fetchFrom("data:text/plain,hello")).rejects.toThrow("only http:// and https://");
    await expect(fetchFrom("two words")).rejects.toThrow("not a web address");
  });
});

describe("web_search", () => {
  const offered = (web: object) => webTools(configWith({ web })).map(({ spec }) => spec.name);
  const hit = { title: "Rye", url: "http://127.0.0.1/rye" };
  const shown = /<(untrusted-\w+)>\n1\. Rye\nhttp:\/\/127.0.0.1\/rye\nA dark loaf\n<\/\1>/;
  const ask = (search: object) => run("web_search", { query: "rye & 黑麦", count: 1 }, { web: { search } });

  test("is offered only when configured", () => {
    expect(offered({ search: { provider: "Brave", apiKey: "key" } })).toEqual(["web_fetch", "web_search"]);
    expect(offered({ search: { provider: "duckduckgo", apiKey: "", baseUrl: "" } })).toEqual(["web_fetch"]);
    expect(offered({ search: { provider: "tavily" } })).toEqual(["web_fetch"]);
    expect(offered({ enable: false, search: { provider: "brave", apiKey: "key" } })).toEqual([]);
    expect(findEngine(configWith({ web: { search: { provider: "bravo" } } })).problem).toContain("use brave");
  });

  test("asks Brave", async () => {
    const results = [{ ...hit, description: "A dark loaf" }];
    const { url, requests } = await site((response) => sendJson(response, 200, { web: { results } }));
    expect(await ask({ provider: "brave", apiKey: "key", baseUrl: url })).toMatch(shown);
    expect(requests[0].url.pathname).toBe("/res/v1/web/search");
    expect(Object.fromEntries(requests[0].url.searchParams)).toMatchObject({ q: "rye & 黑麦", count: "1" });
    expect(requests[0].headers["x-subscription-token"]).toBe("key");
  });

  test("asks Tavily", async () => {
    const results = [{ ...hit, content: "A dark\nloaf" }];
    const { url, requests } = await site((response) => sendJson(response, 200, { results }));
    expect(await ask({ provider: "tavily", apiKey: "key", baseUrl: `${url}/search` })).toMatch(shown);
    expect(requests).toMatchObject([{ url: { pathname: "/search" }, headers: { authorization: "Bearer key" } }]);
    expect(JSON.parse(requests[0].body.toString())).toEqual({ query: "rye & 黑麦", max_results: 1 });
  });

  test("asks SearXNG, and keeps to the count", async () => {
    const results = [{ ...hit, content: "A dark loaf" }, hit];
    const { url, requests } = await site((response) => sendJson(response, 200, { results }));
    expect(await ask({ provider: "searxng", baseUrl: `${url}/searx/` })).toMatch(shown);
    expect(requests[0].url.pathname).toBe("/searx/search");
    expect(requests[0].url.searchParams.get("format")).toBe("json");
  });

  test.each([
    ["brave", 401, "tools.web.search.apiKey"],
    ["tavily", 429, "rate limit"],
    ["searxng", 403, "search.formats"],
    ["searxng", 200, "tools.web.search.baseUrl"],
  ])("names the fix when %s answers %i with a page", async (provider, status, fix) => {
    const { url } = await site((response) => response.writeHead(status).end("<html>"));
    await expect(ask({ provider, apiKey: "key", baseUrl: url })).rejects.toThrow(fix);
  });
});
