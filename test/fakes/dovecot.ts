// A real Dovecot on loopback, with its files in a scratch folder. Any user name logs in with the one password.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  chownSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";

export const PASSWORD = "an app password 7391";

const NOBODY = 65_534;
const env = { PATH: `${process.env.PATH}:/usr/sbin` };

/** Dovecot cannot choose a port itself. */
async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** With `tls` it offers STARTTLS. */
export async function startDovecot(tls?: { key: string; cert: string }) {
  const dir = mkdtempSync(join(tmpdir(), "nanobot-dovecot-"));
  // Dovecot does not serve mail as root.
  const isRoot = userInfo().uid === 0;
  const { uid, gid } = isRoot ? { uid: NOBODY, gid: NOBODY } : userInfo();
  const group = execFileSync("id", ["-gn"], { encoding: "utf8" }).trim();
  const [isNew, port] = [
    !execFileSync("dovecot", ["--version"], { env, encoding: "utf8" }).startsWith("2.3"),
    await freePort(),
  ];
  chmodSync(dir, 0o755);
  for (const [name, text] of Object.entries(tls ?? {})) writeFileSync(join(dir, name), text);

  const account = { uid, gid, home: `${dir}/%${isNew ? "{user}" : "u"}` };
  const settings = isNew
    ? [
        "dovecot_config_version = 2.4.0\ndovecot_storage_version = 2.4.0\nmail_driver = maildir\nmail_path = ~/mail",
        `auth_allow_cleartext = yes\npassdb static {\n password = ${PASSWORD}\n}`,
        `userdb static {\n fields {\n${Object.entries(account)
          .map((pair) => pair.join(" = "))
          .join("\n")}\n}\n}`,
        tls ? `ssl_server_cert_file = ${dir}/cert\nssl_server_key_file = ${dir}/key` : "ssl = no",
      ]
    : [
        "mail_location = maildir:~/mail\ndisable_plaintext_auth = no",
        `passdb {\n driver = static\n args = password={PLAIN.b64}${btoa(PASSWORD)}\n}`,
        `userdb {\n driver = static\n args = ${Object.entries(account)
          .map((pair) => pair.join("="))
          .join(" ")}\n}`,
        tls ? `ssl_cert = <${dir}/cert\nssl_key = <${dir}/key` : "ssl = no",
      ];
  const user = userInfo().username;
  const lines = [
    ...settings,
    `base_dir = ${dir}/run\nstate_dir = ${dir}/state\nlog_path = /dev/stderr\nprotocols = imap\nlisten = 127.0.0.1`,
    "first_valid_uid = 1\nauth_failure_delay = 0\nmail_fsync = never",
    isRoot ? "" : `default_internal_user = ${user}\ndefault_login_user = ${user}\ndefault_internal_group = ${group}`,
    "service anvil {\n chroot =\n unix_listener anvil-auth-penalty {\n mode = 0\n}\n}",
    `service imap-login {\n chroot =\n inet_listener imap {\n port = ${port}\n}\n inet_listener imaps {\n port = 0\n}\n}`,
  ];
  writeFileSync(join(dir, "dovecot.conf"), `${lines.join("\n")}\n`);

  // Its log is a file to it, which a socket cannot be. So it goes through a pipe.
  const child = spawn("bash", ["-c", 'exec dovecot -F -c "$0" 2> >(cat >&2)', join(dir, "dovecot.conf")], {
    env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(child, "exit");
  let log = "";
  await Promise.race([
    new Promise((resolve) => child.stderr.on("data", (text) => (log += text).includes("starting up") && resolve(log))),
    exited.then(() => Promise.reject(new Error(`Dovecot did not start: ${log}`))),
  ]);

  let count = 0;
  function mailbox(name: string) {
    const root = join(dir, name, "mail");
    function makeFolders(...folders: string[]) {
      for (const folder of folders) {
        mkdirSync(folder, { recursive: true });
        chownSync(folder, uid, gid);
      }
    }
    const maildir = (path: string) => ["", "new", "cur", "tmp"].map((each) => join(path, each));
    makeFolders(join(dir, name), ...maildir(root));
    const names = () =>
      ["new", "cur"].flatMap((folder) => readdirSync(join(root, folder)).map((file) => join(folder, file)));
    return {
      /** Puts a mail into the inbox as a delivery agent does. Returns a function that gives its flags, such as S for seen, while it is there. */
      deliver(source: Buffer, arrived = new Date()) {
        const file = `${Math.floor(Date.now() / 1000)}.M${String(++count).padStart(6, "0")}.test`;
        writeFileSync(join(root, "tmp", file), source, { mode: 0o644 });
        chownSync(join(root, "tmp", file), uid, gid);
        utimesSync(join(root, "tmp", file), arrived, arrived);
        renameSync(join(root, "tmp", file), join(root, "new", file));
        return () =>
          names()
            .find((each) => each.includes(file))
            ?.replace(/^[^:]*(:2,)?/, "");
      },
      addFolder: (folder: string) => makeFolders(...maildir(join(root, `.${folder}`))),
      /** Whether a mail in any folder has the text. */
      holds: (text: string) =>
        readdirSync(root, { recursive: true, encoding: "utf8" })
          .filter((file) => /(new|cur)\//.test(file))
          .some((file) => readFileSync(join(root, file)).includes(text)),
      /** Makes Dovecot number the mails anew, as after a move to another server. */
      renumber() {
        for (const file of readdirSync(root)) {
          if (/^dovecot(\.index|\.list|-uidlist)/.test(file)) rmSync(join(root, file));
        }
      },
    };
  }

  return {
    port,
    mailbox,
    log: () => log,
    async close() {
      child.kill();
      await exited;
      child.stderr.destroy();
      rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

export type Dovecot = Awaited<ReturnType<typeof startDovecot>>;
