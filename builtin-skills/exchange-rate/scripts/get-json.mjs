// A skill's folder must work wherever it is copied, so each built-in skill that reads a service has this file.
import { execFile } from "node:child_process";
import { setDefaultAutoSelectFamilyAttemptTimeout } from "node:net";
import { promisify } from "node:util";

const SECONDS = 15;

// By default Node gives up on each address of a host after 250 ms, which a slow link never meets.
setDefaultAutoSelectFamilyAttemptTimeout(2500);

/** Returns the status of a GET request and its JSON, which is undefined if the body is anything else. */
export async function getJson(address) {
  const url = new URL(address);
  const proxy = proxyFor(url);
  const { status, body } = await (proxy ? getWithCurl(url, proxy) : get(url)).catch((error) => {
    const route = proxy ? ` through the proxy ${proxy.replace(/[^/]*\/\/(.*@)?|.*@/, "")}` : "";
    throw new Error(`Cannot reach ${url.origin}${route}: ${error.cause?.code ?? error.message}.`);
  });
  try {
    return { status, json: JSON.parse(body) };
  } catch {
    return { status };
  }
}

function proxyFor({ protocol, hostname }) {
  // In nanobot's sandbox, fetch goes through the proxy by itself.
  if (process.env.NANOBOT_PROXY) return undefined;
  if (/^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)) return undefined;
  const names = [`${protocol.slice(0, -1)}_proxy`, "all_proxy"].flatMap((name) => [name, name.toUpperCase()]);
  return names.map((name) => process.env[name]?.trim()).find(Boolean);
}

async function get(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(SECONDS * 1000) });
  return { status: response.status, body: await response.text() };
}

/** Node's fetch takes no proxy. curl takes every kind, and applies NO_PROXY itself. */
async function getWithCurl(url, proxy) {
  // With socks5h the proxy looks up the name, which this machine may be unable to do.
  const chosen = proxy.replace(/^socks5?:/i, "socks5h:");
  const env = { ...process.env, http_proxy: chosen, https_proxy: chosen };
  const args = ["-q", "-sSLg", "--max-time", String(SECONDS), "--write-out", "%{http_code}", url.href];
  const { stdout } = await promisify(execFile)("curl", args, { env }).catch((error) => {
    throw new Error(error.code === "ENOENT" ? "that needs curl, which is not installed" : error.stderr.split("\n")[0]);
  });
  return { status: Number(stdout.slice(-3)), body: stdout.slice(0, -3) };
}
