// Runs agent-browser with the user's Chromium and a profile of its own. The sandbox's variables name the proxy.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const BROWSERS = [
  "chromium",
  "google-chrome",
  "chromium-browser",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const { env, platform } = process;
const folder = join(homedir(), ".nanobot-browser");
const profile = join(folder, "profile");
const holderFile = join(folder, "holder");
// A socket's path must be short, so it cannot lie in HOME.
const sockets = join(env.TMPDIR ?? "/tmp", "browser");

/** Conversations share HOME, but each has a sandbox and a proxy of its own, and so needs its own browser. */
function sessionName() {
  const network = platform === "linux" ? readlinkSync("/proc/self/ns/net") : "";
  return createHash("sha256").update(`${network} ${env.AGENT_BROWSER_PROXY}`).digest("hex").slice(0, 8);
}

function isRunning(session) {
  return new Promise((done) => {
    const socket = connect(join(sockets, `${session}.sock`), () => done(Boolean(socket.end())));
    socket.on("error", () => done(false));
  });
}

/** Only one browser at a time can use the profile. Any other gets an empty one, until it is closed. */
async function holdsProfile(session) {
  const holder = existsSync(holderFile) ? readFileSync(holderFile, "utf8") : session;
  if ((await isRunning(session)) || (await isRunning(holder))) return holder === session;
  mkdirSync(profile, { recursive: true });
  writeFileSync(holderFile, session);
  // A browser that ended with its sandbox has left these behind.
  for (const name of ["SingletonLock", "DevToolsActivePort"]) rmSync(join(profile, name), { force: true });
  return true;
}

/** Chromium's own sandbox does not start as root, nor within ours on macOS or where user namespaces are restricted. */
function canSandboxItself() {
  if (process.getuid() === 0) return false;
  const isConfined = env.NANOBOT_USER_HOME !== undefined;
  return !isConfined || (platform === "linux" && spawnSync("unshare", ["--user", "true"]).status === 0);
}

function fail(message) {
  console.error(message);
  process.exit(1);
}

const browser = BROWSERS.flatMap((name) => env.PATH.split(delimiter).map((each) => resolve(each, name))).find(
  existsSync,
);
if (!browser) fail("There is no Chromium or Chrome. Ask the user to install one, as with: sudo apt install chromium");

const session = sessionName();
const { status, error } = spawnSync("agent-browser", process.argv.slice(2), {
  stdio: "inherit",
  env: {
    ...env,
    CHROMIUM: browser,
    AGENT_BROWSER_EXECUTABLE_PATH: fileURLToPath(new URL("chromium.sh", import.meta.url)),
    AGENT_BROWSER_SESSION: session,
    AGENT_BROWSER_SOCKET_DIR: sockets,
    AGENT_BROWSER_MAX_OUTPUT: "12000",
    AGENT_BROWSER_ARGS: canSandboxItself() ? "" : "--no-sandbox",
    ...((await holdsProfile(session)) && { AGENT_BROWSER_PROFILE: profile }),
  },
});
if (error) fail(error.code === "ENOENT" ? "Install it first: npm install -g agent-browser" : error.message);
process.exit(status ?? 1);
