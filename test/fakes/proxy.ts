// A loopback proxy that marks each request that it passes on, so that a fake can refuse those that went round it.
import { request as forward } from "node:http";
import { connect, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { serve } from "./server.ts";

/** For a platform's `proxyHeader`. */
export const PROXY_MARK = "x-through-proxy";

export async function startMarkingProxy() {
  const forwarded: string[] = [];
  const sockets: Socket[] = [];
  const { server, url, close } = await serve(async ({ method, url: { pathname, search }, headers, body }, response) => {
    forwarded.push(pathname);
    const { port } = new URL(`http://${headers.host}`);
    const target = { host: "127.0.0.1", port, method, path: pathname + search, agent: false };
    const onward = forward({ ...target, headers: { ...headers, [PROXY_MARK]: "yes" } }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    response.on("close", () => onward.destroy());
    onward.on("error", () => response.destroy()).end(body);
  });
  // The fakes speak plain HTTP, so a tunnel can be read as one more connection.
  server.on("connect", (_request, tunnel: Socket) => {
    tunnel.write("HTTP/1.1 200 OK\r\n\r\n");
    server.emit("connection", tunnel);
  });
  server.on("upgrade", ({ url: path, headers }, client: Socket) => {
    const onward = connect(Number(new URL(`http://${headers.host}`).port), "127.0.0.1");
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${String(value)}\r\n`);
    onward.write(`GET ${path} HTTP/1.1\r\n${lines.join("")}\r\n`);
    pipeline(client, onward, client, () => {});
    sockets.push(client);
  });
  function closeAll() {
    for (const socket of sockets) socket.destroy();
    return close();
  }
  return { url, forwarded, close: closeAll };
}
