// Which hosts the server answers for, and which pages may call it. Coming from this machine proves nothing, because
// any page that the owner has open can make their browser send a request here.
import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import type { Config } from "../../config/config.ts";

/** What a container, such as Open WebUI's, calls the machine that it runs on. Nobody can register these names. */
const CONTAINER_HOSTS = ["host.docker.internal", "host.containers.internal"];

/** Why a request is refused, if it is for another host or comes from a page of another origin. */
export function originRefusal(
  { headers, url }: Pick<IncomingMessage, "headers" | "url">,
  settings: Config["gateway"],
): string | undefined {
  const configured = settings.origin === undefined ? undefined : new URL(settings.origin);
  const { host = "", origin } = headers;
  // A target that is a whole URL would name a second host.
  const asked = url?.startsWith("/") && /^[\w.:[\]-]+$/.test(host) ? URL.parse(`http://${host}`) : null;
  if (!asked || !(isOwnName(asked.hostname, settings.host) || asked.hostname === configured?.hostname)) {
    return "nanobot does not answer under this name. If the address is yours, put it in gateway.origin.";
  }

  // Under the configured name only the configured scheme and port count, since others may serve something else.
  const own = [configured?.origin, isOwnName(asked.hostname, settings.host) ? asked.origin : undefined];
  if (origin !== undefined && !own.includes(origin)) {
    return "nanobot takes no requests from other sites. If the page's address is yours, put it in gateway.origin.";
  }
  // Browsers send no Origin for an image or a script, but they do say this. A link to the console's page may be followed.
  const isForeign = ["cross-site", "same-site"].includes(headers["sec-fetch-site"] ?? "");
  const opensPage = url === "/" && headers["sec-fetch-dest"] === "document";
  return isForeign && !opensPage ? "nanobot takes no requests from other sites." : undefined;
}

/**
 * A stranger can point a name of their own at this machine (DNS rebinding), but not an IP address or `localhost`. The
 * port is left free, as a tunnel or a container may change it.
 */
function isOwnName(hostname: string, listeningOn: string): boolean {
  return (
    ["localhost", listeningOn.toLowerCase(), ...CONTAINER_HOSTS].includes(hostname) ||
    isIP(hostname.replace(/[[\]]/g, "")) > 0
  );
}
