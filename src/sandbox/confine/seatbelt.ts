// The sandbox of macOS. In its profile, the last rule that matches decides.
import { ancestors } from "../disk.ts";
import type { Launcher, NetworkRoute } from "./confiner.ts";
import { systemProgram } from "./system.ts";
import type { Layer, FileSystemView } from "./view.ts";

// Neither the keychain nor Launch Services is among the services, nor kern.procargs2 (environments) among the sysctls.
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow ipc-posix-sem)
(allow sysctl-read
  (sysctl-name-prefix "hw." "machdep.cpu." "vm." "kern.os" "kern.max" "net.routetable." "sysctl.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ngroups" "kern.usrstack64" "kern.version"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center" "com.apple.bsd.dirhelper" "com.apple.logd"))
(allow file-read-metadata)
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/tty") (subpath "/dev/fd"))`;

const NETWORK = `(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket (socket-domain AF_SYSTEM) (socket-domain AF_ROUTE))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.dnssd.service" "com.apple.networkd"))`;

const CERTIFICATES = '(allow mach-lookup (global-name "com.apple.trustd" "com.apple.trustd.agent"))';

/** Commands reach their own servers through the proxy too. */
const SERVERS = '(allow network-bind network-inbound (local ip "localhost:*"))';

const RULES: Record<Layer["access"], string> = {
  read: "allow file-read*",
  write: "allow file-read* file-write*",
  none: "deny file-read* file-write*",
};

export function seatbelt(agentFolders: string[]): Launcher | undefined {
  const program = systemProgram("sandbox-exec", agentFolders);
  return program === undefined ? undefined : (view, _policy, route) => [program, "-p", profile(view, route), "--"];
}

export function profile({ layers, pinned, readOnly }: FileSystemView, route: NetworkRoute): string {
  return [
    BASE,
    ...(route.kind === "open" ? [NETWORK, CERTIFICATES] : []),
    ...(route.kind === "port" ? [`(allow network-outbound (remote ip "localhost:${route.port}"))`, CERTIFICATES] : []),
    ...(route.kind === "port" && route.mayListen ? [SERVERS] : []),
    ...layers.map(({ path, access }) => `(${RULES[access]} (subpath ${quote(path)}))`),
    ...readOnly.map((path) => `(deny file-write* (subpath ${quote(path)}))`),
    ...[...new Set(readOnly.flatMap(ancestors))].map(
      (path) => `(deny file-write-create file-write-unlink (literal ${quote(path)}))`,
    ),
    ...pinned.map((path) => `(deny file-write-unlink (literal ${quote(path)}))`),
  ].join("\n");
}

function quote(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&")}"`;
}
