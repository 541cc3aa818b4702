// Loopback HTTP and SOCKS5 proxies. They alone know the names under `.test`, which all lead to 127.0.0.1, so a request
// for such a name arrives only if it went through the proxy and left the lookup to it. They connect nowhere else.
import { once } from "node:events";
import { createServer as createHttpServer, type IncomingMessage, request as forward } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { changed } from "./until.ts";

export interface ProxySettings {
  /** `user:password`. Clients without it are refused. */
  login?: string;
  /** Refuses every tunnel, as Squid does for ports other than 443. */
  refusesTunnels?: boolean;
  /** Makes an HTTP proxy itself speak TLS. */
  tls?: { key: string; cert: string };
}

const isKnown = (host: string) => host === "127.0.0.1" || host.endsWith(".test");

/** A loopback server's URL, under a name that only these proxies know. */
export const behindProxy = (url: string, name = "service.test") => url.replace("127.0.0.1", name);

function tunnel(client: Socket, port: number, accepted: string | Buffer, failed: string | Buffer) {
  const onward = connect(port, "127.0.0.1", () => {
    client.write(accepted);
    client.pipe(onward).pipe(client);
  });
  onward.on("error", () => (onward.bytesRead ? client.destroy() : client.end(failed)));
  client.on("close", () => onward.destroy());
}

async function listen(server: Server, scheme: string, asked: string[], login?: string) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const credentials = login ? `${login.split(":").map(encodeURIComponent).join(":")}@` : "";
  return {
    /** With the login. */
    url: `${scheme}://${credentials}${address}`,
    address,
    /** What clients asked for, as `CONNECT host:port`, `GET url` or `SOCKS host:port`. */
    asked,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

export function startHttpProxy({ login, refusesTunnels, tls }: ProxySettings = {}) {
  const asked: string[] = [];
  const server = tls ? createHttpsServer(tls) : createHttpServer();

  function refusal({ method, url, headers }: IncomingMessage, host: string) {
    asked.push(`${method} ${url}`);
    changed();
    if (login && headers["proxy-authorization"] !== `Basic ${Buffer.from(login).toString("base64")}`) return 407;
    if (method === "CONNECT" && refusesTunnels) return 403;
    return isKnown(host) ? undefined : 503;
  }

  server.on("request", (request, response) => {
    if (!URL.canParse(request.url!)) return void response.writeHead(400).end();
    const { hostname, host, port, pathname, search } = new URL(request.url!);
    const status = refusal(request, hostname);
    if (status) return void response.writeHead(status, { "x-squid-error": "ERR 0" }).end("<html>Refused</html>");
    const { "proxy-authorization": _login, ...headers } = request.headers;
    const target = { host: "127.0.0.1", port, path: pathname + search, method: request.method, agent: false };
    const onward = forward({ ...target, headers: { ...headers, host } }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    response.on("close", () => onward.destroy());
    request.pipe(onward.on("error", () => response.destroy()));
  });
  server.on("connect", (request: IncomingMessage, client: Socket) => {
    const [, host, port] = /^(.*):(\d+)$/.exec(request.url!)!;
    const status = refusal(request, host);
    client.on("error", () => {});
    // Git sends its login only once it has been asked for it.
    const challenge = 'Proxy-Authenticate: Basic realm="proxy"\r\nConnection: close\r\nContent-Length: 0';
    if (status) client.end(`HTTP/1.1 ${status} No\r\n${challenge}\r\n\r\n`);
    else tunnel(client, Number(port), "HTTP/1.1 200 OK\r\n\r\n", "HTTP/1.1 503 No\r\n\r\n");
  });
  return listen(server, tls ? "https" : "http", asked, login);
}

/** Follows RFC 1928, and RFC 1929 for the login. */
export function startSocksProxy({ login }: ProxySettings = {}) {
  const asked: string[] = [];
  const reply = (code: number) => Buffer.from([5, code, 0, 1, 0, 0, 0, 0, 0, 0]);

  async function serveClient(client: Socket) {
    const next = async () => (await once(client, "data"))[0] as Buffer;
    const greeting = await next();
    const method = login ? 2 : 0;
    if (greeting[0] !== 5 || !greeting.subarray(2).includes(method)) return client.end(Buffer.from([5, 255]));
    client.write(Buffer.from([5, method]));
    if (login) {
      const given = await next();
      const userEnd = 2 + given[1];
      const said = `${given.toString("utf8", 2, userEnd)}:${given.toString("utf8", userEnd + 1)}`;
      if (said !== login) return client.end(Buffer.from([1, 1]));
      client.write(Buffer.from([1, 0]));
    }
    const request = await next();
    const host = request[3] === 3 ? request.subarray(5, -2).toString() : request.subarray(4, -2).join(".");
    const port = request.readUInt16BE(request.length - 2);
    asked.push(`SOCKS ${host}:${port}`);
    changed();
    return isKnown(host) ? tunnel(client, port, reply(0), reply(5)) : client.end(reply(4));
  }

  const server = createServer((client) => void serveClient(client).catch(() => client.destroy()));
  return listen(server, "socks5", asked, login);
}
