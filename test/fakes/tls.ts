// Real TLS in front of a plain loopback server, with a certificate that is made for the test.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { type AddressInfo, connect, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";

/** Valid for service.test and 127.0.0.1. A process trusts it when NODE_EXTRA_CA_CERTS is `file`. */
export function makeCertificate() {
  const folder = mkdtempSync(join(tmpdir(), "nanobot-tls-"));
  const [keyFile, file] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  const request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=service.test".split(" ");
  const names = ["-addext", "subjectAltName=DNS:service.test,IP:127.0.0.1"];
  execFileSync("openssl", [...request, ...names, "-keyout", keyFile, "-out", file], { stdio: "ignore" });
  const tls = { key: readFileSync(keyFile, "utf8"), cert: readFileSync(file, "utf8") };
  return { tls, file, close: () => rmSync(folder, { recursive: true }) };
}

/** Its `url` is https://service.test with a port, a name that only the proxies in strict-proxy.ts know. */
export async function startTlsFront(plainUrl: string, tls: { key: string; cert: string }) {
  const sockets = new Set<Socket>();
  const server = createServer(tls, (client) => {
    sockets.add(client);
    pipeline(client, connect(Number(new URL(plainUrl).port), "127.0.0.1"), client, () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `service.test:${(server.address() as AddressInfo).port}`;
  function close() {
    server.close();
    for (const socket of sockets) socket.destroy();
  }
  return { url: `https://${host}`, host, close };
}
