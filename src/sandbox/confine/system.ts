// The parts of the operating system that every command may read.
import { join } from "node:path";
import { entriesOf, findUnder, follow, inspect, isProgram, isReadable } from "../disk.ts";

const words = (text: string): string[] => text.trim().split(/\s+/);

const LINUX = words(`
  /usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /nix/store /gnu/store /run/current-system
  /sys/devices/system /sys/fs/cgroup /sys/kernel/mm
  /var/cache/fontconfig /var/lib/ca-certificates /var/lib/dpkg /var/lib/texmf`);

const MACOS = words(`
  /usr /bin /sbin /etc /opt /nix/store /Applications /System/Library /System/Cryptexes /System/Volumes/Preboot
  /Library/Apple /Library/Developer /Library/Fonts /Library/Frameworks /Library/Java /Library/Perl /Library/Ruby
  /Library/Preferences/com.apple.dt.Xcode.plist /var/db/dyld /var/db/timezone /var/db/xcode_select_link /var/select`);

/** Often a link into /run, of which commands get this file alone. */
const RESOLVER = "/etc/resolv.conf";

export const SYSTEM_PATHS: string[] = [...(process.platform === "darwin" ? MACOS : LINUX), RESOLVER];

const SECRETS = words(`
  /etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssl/private /etc/pki/tls/private /etc/krb5.keytab
  /etc/letsencrypt /opt/homebrew/var /usr/local/var`);

/** For root the search takes 5 ms, and a turn runs its commands in quick succession. */
const FRESH_MS = 5000;
let last = { at: -Infinity, secrets: [] as string[] };

/** What stays closed within the system. */
export function systemSecrets(): string[] {
  if (performance.now() - last.at > FRESH_MS) last = { at: performance.now(), secrets: findSystemSecrets() };
  return last.secrets;
}

/** When nanobot runs as root, this also lists each settings file that other users may not read. */
function findSystemSecrets(): string[] {
  const hostKeys = entriesOf("/etc/ssh").flatMap(([path]) => (path.endsWith("_key") ? [path] : []));
  const settings = process.getuid?.() === 0 ? ["/etc", "/usr/local/etc"] : [];
  const restricted = settings.flatMap((folder) => findUnder(folder, (path) => !((inspect(path)?.mode ?? 0) & 0o004)));
  return [...SECRETS, ...hostKeys, ...restricted].filter(isReadable);
}

const PROGRAM_FOLDERS = words("/usr/bin /bin /usr/local/bin /run/current-system/sw/bin /home/linuxbrew/.linuxbrew/bin");

/**
 * Finds a sandbox program in the system's folders. PATH is not searched, as it may include a folder that the agent
 * wrote.
 */
export function systemProgram(name: string, agentFolders: string[]): string | undefined {
  return PROGRAM_FOLDERS.map((folder) => follow(join(folder, name), agentFolders)?.real).find(
    (path) => path && isProgram(path),
  );
}

/**
 * The program and arguments to put before a Perl script. The script should delete PERL_BADLANG from its environment.
 */
export function perlCommand(agentFolders: string[]): string[] | undefined {
  const perl = systemProgram("perl", agentFolders);
  // Perl would complain about a locale that is not installed.
  return perl && systemProgram("env", agentFolders) ? ["/usr/bin/env", "PERL_BADLANG=0", perl, "-e"] : undefined;
}
