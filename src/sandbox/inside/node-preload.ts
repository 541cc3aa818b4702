// Loaded first by every Node program in a sandbox, through NODE_OPTIONS. It makes up for two things that Node lacks:
// it ignores the proxy variables, and `import` does not find packages that were installed with `npm install -g`.
// Run as a program with a host and a port, it is ssh's ProxyCommand. It is built into a file of its own.
import { existsSync, readFileSync } from "node:fs";
import Module from "node:module";
import type { Socket } from "node:net";
import { delimiter, dirname, join, resolve } from "node:path";
import type { ConnectionOptions } from "node:tls";
import { pathToFileURL } from "node:url";

/** Modules are loaded when they are needed, since every Node program pays for this file. */
const builtin = process.getBuiltinModule?.bind(process) ?? (require as typeof process.getBuiltinModule);
const [proxyHost, proxyPort] = process.env.NANOBOT_PROXY?.split(":") ?? [];
const globalFolders = process.env.NODE_PATH?.split(delimiter).filter(Boolean) ?? [];

type Connected = (error: Error | null, socket?: Socket) => void;
type Target = ConnectionOptions & { hostname?: string; socketPath?: string };

function tunnel(host: string, port: number | string, done: Connected): void {
  const path = `${host.includes(":") && !host.startsWith("[") ? `[${host}]` : host}:${port}`;
  const createConnection = (): Socket => builtin("node:net").connect(Number(proxyPort), proxyHost);
  builtin("node:http")
    .request({ method: "CONNECT", path, headers: { host: path }, createConnection })
    .on("error", done)
    .on("connect", ({ statusCode, statusMessage }, socket, head) => {
      if (head.length > 0) socket.unshift(head);
      if (statusCode === 200) return done(null, socket);
      socket.destroy();
      done(Object.assign(new Error(`connect ECONNREFUSED ${path}: ${statusMessage}`), { code: "ECONNREFUSED" }));
    })
    .end();
}

function connect(target: Target, isSecure: boolean, done: Connected): void {
  const host = (target.hostname ?? target.host ?? "localhost").replace(/^\[|\]$/g, "");
  tunnel(host, target.port || (isSecure ? 443 : 80), (error, socket) => {
    if (!socket || !isSecure) return done(error, socket);
    const servername = target.servername || (builtin("node:net").isIP(host) ? undefined : host);
    const secure = builtin("node:tls").connect({ ...target, path: undefined, socket, host, servername });
    secure.once("error", done).once("secureConnect", () => done(null, secure.off("error", done)));
  });
}

function proxyFetch(): void {
  type Dispatcher = { constructor: new (options: object) => Dispatcher };
  const direct = globalThis.fetch;
  let dispatcher: Dispatcher | undefined;
  globalThis.fetch = function fetch(input, init) {
    if (!dispatcher) {
      // Node does not export the class that makes fetch's connections. Using Headers leaves an instance of it here.
      new Headers().has("any");
      const standard = Reflect.get(globalThis, Symbol.for("undici.globalDispatcher.2")) as Dispatcher | undefined;
      const Agent = (standard ?? (Reflect.get(globalThis, Symbol.for("undici.globalDispatcher.1")) as Dispatcher))
        .constructor;
      dispatcher = new Agent({
        connect: (target: Target & { protocol: string }, done: Connected) =>
          connect(target, target.protocol === "https:", done),
      });
    }
    return direct(input, Object.assign({ dispatcher }, init));
  };
}

function proxyAgents(): void {
  for (const isSecure of [false, true]) {
    const { prototype } = builtin(isSecure ? "node:https" : "node:http").Agent;
    const direct = Reflect.get(prototype, "createConnection") as (...args: unknown[]) => unknown;
    function createConnection(this: unknown, target: Target, done?: Connected): unknown {
      // A library that follows the proxy variables by itself is already on its way to the proxy.
      const isToProxy = target.host === proxyHost && String(target.port) === proxyPort;
      const isDirect = !done || target.socketPath || target.socket || isToProxy;
      return isDirect ? direct.call(this, target, done) : connect(target, isSecure, done);
    }
    Object.assign(prototype, { createConnection });
  }
}

const IMPORTED = /\b(?:from|import)\s*\(?\s*["']([^"'\n]+)["']/g;

/** Whether the program, or one of its own files, imports a package that is installed globally. */
function importsGlobalPackage(source: string, folder: string, seen = new Set<string>()): boolean {
  return [...source.matchAll(IMPORTED)].some(([, name = ""]) => {
    const [packageName = name] = /^(@[^/]+\/)?[^/]+/.exec(name) ?? [];
    if (!name.startsWith(".")) return globalFolders.some((each) => existsSync(join(each, packageName)));
    const file = resolve(folder, name);
    return !seen.has(file) && importsGlobalPackage(textOf(file), dirname(file), seen.add(file));
  });
}

function textOf(file: string): string {
  try {
    return readFileSync(file, "latin1");
  } catch {
    return "";
  }
}

/** The hook needs a thread of its own, which takes longer to start than Node does. So it is added only when needed. */
function findGlobalImports(): void {
  const [, file = "-"] = process.argv;
  const options = process.execArgv.join("\n");
  const isFromStdin = file === "-" && !/^(-[ep]|--eval|--print)/m.test(options);
  const source = file.includes("/node_modules/") ? "" : options + textOf(file);
  if (!isFromStdin && !importsGlobalPackage(source, dirname(file))) return;
  const parents = JSON.stringify(globalFolders.map((folder) => pathToFileURL(folder).href));
  const hook = `export async function resolve(name, context, next) {
    let first;
    for (const parentURL of [context.parentURL, ...${parents}]) {
      try { return await next(name, { ...context, parentURL }); } catch (error) { first ??= error; }
      if (first.code !== "ERR_MODULE_NOT_FOUND" || /^[./]|:/.test(name)) break;
    }
    throw first;
  }`;
  Module.register?.(`data:text/javascript,${encodeURIComponent(hook)}`);
}

if (process.argv[1] === __filename) {
  const [host = "", port = ""] = process.argv.slice(2);
  tunnel(host, port, (error, socket) => {
    if (socket) process.stdin.pipe(socket).on("close", process.exit.bind(process, 0)).pipe(process.stdout);
    else console.error(error?.message);
  });
} else {
  if (proxyHost) [proxyFetch, proxyAgents].forEach((patch) => patch());
  if (builtin("node:worker_threads").isMainThread) findGlobalImports();
}
