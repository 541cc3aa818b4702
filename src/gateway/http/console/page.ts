// The console's page, script and styles, which the build puts in dist/console/. They hold no data, so anyone may load them.
import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { isMissing, NotFoundError } from "../../../lib/errors.ts";
import { programFile } from "../../../lib/program-files.ts";
import { defineRoute, NOTHING, type RouteCall, type Route } from "../route.ts";

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

async function serve({ context }: RouteCall, name: string, cache: string): Promise<Response> {
  const missing = new NotFoundError("There is no such file. Reload the page.");
  const type = TYPES[extname(name)];
  if (!type || !/^[\w-]+\.\w+$/.test(name)) throw missing;
  const bytes = await readFile(programFile(`console/${name}`)).catch((error: unknown) => {
    throw isMissing(error) ? missing : error;
  });
  const headers = { "content-type": type, "cache-control": cache, vary: "accept-encoding" };
  if (!context.req.header("accept-encoding")?.includes("gzip")) return context.body(bytes, 200, headers);
  return context.body(await promisify(gzip)(bytes), 200, { ...headers, "content-encoding": "gzip" });
}

export const PAGE_ROUTES: Route[] = [
  defineRoute({ method: "GET", path: "/", needs: NOTHING, handle: (call) => serve(call, "index.html", "no-store") }),
  defineRoute({
    method: "GET",
    path: "/assets/:name",
    needs: NOTHING,
    // Each name holds a hash of the file's content.
    handle: (call) => serve(call, call.context.req.param("name") ?? "", "max-age=31536000, immutable"),
  }),
];
