// The certificates that commands and the proxy trust: the system's, the user's own, and the proxy's authority.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { SecureContext } from "node:tls";
import writeFileAtomic from "write-file-atomic";
import type { Config } from "../../config/config.ts";
import { withLock } from "../../store/lock.ts";
import type { KeyPair } from "./certificates.ts";

/** In the state folder: the authority, and the sockets of sandboxes that are starting. */
export const SANDBOX_FOLDER = "sandbox";

/** Each names a file with all the certificates that a program is to trust. */
export const BUNDLE_VARIABLES = [
  "SSL_CERT_FILE",
  "CURL_CA_BUNDLE",
  "REQUESTS_CA_BUNDLE",
  "GIT_SSL_CAINFO",
  "PIP_CERT",
  "AWS_CA_BUNDLE",
  "HTTPLIB2_CA_CERTS",
  "CARGO_HTTP_CAINFO",
];
/** Each names a file with certificates that a program is to trust beside its own. */
export const EXTRA_VARIABLES = ["NODE_EXTRA_CA_CERTS", "DENO_CERT"];

const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const MAX_HOST_CERTIFICATES = 200;

export interface Trust {
  /** Made when a command first gets a stand-in, and kept. */
  authority(): Promise<KeyPair>;
  /** Those in the files that the user's environment names. Whatever else those files hold is left out. */
  usersCertificates(): string[];
  systemCertificates(): string[];
  /** For answering a command as `host`. */
  serverContext(host: string): Promise<SecureContext>;
  /** For connecting on a command's behalf, with the trust that the command itself would have had. */
  clientContext(): SecureContext;
}

export function openTrust({ env, paths }: Config): Trust {
  const hosts = new Map<string, Promise<SecureContext>>();
  let [authority, users, system, client]: [KeyPair?, string[]?, string[]?, SecureContext?] = [];
  const named = (): string[] => [...BUNDLE_VARIABLES, ...EXTRA_VARIABLES].flatMap((name) => env[name] ?? []);

  async function contextFor(host: string): Promise<SecureContext> {
    const { createHostCertificate } = await import("./certificates.ts");
    return loadTls().createSecureContext(await createHostCertificate(await trust.authority(), host));
  }

  const trust: Trust = {
    authority: async () => (authority ??= await loadOrCreateAuthority(paths.state)),
    usersCertificates: () => (users ??= [...new Set([...new Set(named())].flatMap(certificatesIn))]),
    systemCertificates() {
      const bundle = SYSTEM_BUNDLES.find((file) => existsSync(file));
      return (system ??= bundle ? certificatesIn(bundle) : [...loadTls().rootCertificates]);
    },
    serverContext(host) {
      if (hosts.size >= MAX_HOST_CERTIFICATES) hosts.clear();
      const context = hosts.get(host) ?? contextFor(host);
      hosts.set(host, context);
      return context;
    },
    clientContext: () =>
      (client ??= loadTls().createSecureContext({
        ca: [...trust.systemCertificates(), ...trust.usersCertificates()].join("\n"),
      })),
  };
  return trust;
}

function loadTls(): typeof import("node:tls") {
  return process.getBuiltinModule("node:tls");
}

/** Another process may be making one at the same moment. The first to be saved is the one that both use. */
async function loadOrCreateAuthority(state: string): Promise<KeyPair> {
  const file = join(state, SANDBOX_FOLDER, "authority.json");
  if (!existsSync(file)) {
    const made = await (await import("./certificates.ts")).createAuthority();
    mkdirSync(join(state, SANDBOX_FOLDER), { recursive: true, mode: 0o700 });
    withLock(
      state,
      "authority",
      () => existsSync(file) || writeFileAtomic.sync(file, JSON.stringify(made), { mode: 0o600 }),
    );
  }
  return JSON.parse(readFileSync(file, "utf8")) as KeyPair;
}

function certificatesIn(file: string): string[] {
  try {
    return readFileSync(file, "latin1").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  } catch {
    // Programs that are told of a missing file go on without it too.
    return [];
  }
}
