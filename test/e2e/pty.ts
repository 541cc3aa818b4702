// The built bin at a terminal: Python lends the pty, and just enough of a screen is kept to read what a user would.
import { spawn } from "node:child_process";
import { onTestFinished } from "vitest";
import type { Home } from "../fakes/home.ts";
import { changed, matches, until } from "../fakes/until.ts";

const RELAY = `
import fcntl, json, os, pty, select, struct, sys, termios
argv, env, columns = json.loads(sys.argv[1])
pid, master = pty.fork()
if pid == 0:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 40, columns, 0, 0))
    os.execve(argv[0], argv, env)
try:
    while True:
        source = select.select([master, 0], [], [])[0][0]
        data = os.read(source, 1024)
        if not data: break
        os.write(1 if source == master else master, data)
except OSError: pass
else: os.close(master)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
`;

export const KEYS = { enter: "\r", up: "\x1b[A", down: "\x1b[B", ctrlC: "\x03", ctrlD: "\x04", ctrlU: "\x15" };

/** Every line that the output leaves standing, those that have scrolled away too. Lines do not wrap. */
function replay(output: string): string {
  const lines = [""];
  let [row, column] = [0, 0];
  // oxlint-disable-next-line no-control-regex
  for (const [piece, count, code] of output.matchAll(/\x1b\[\??([\d;]*)([a-zA-Z])|[\r\n]|[^\r\n\x1b]+/g)) {
    const line = (lines[row] ??= "");
    if (piece === "\n" || code === "B") row += Number(count || 1);
    else if (code === "A") row = Math.max(0, row - Number(count || 1));
    else if (piece === "\r" || code === "D" || code === "G") column = code === "G" ? Number(count || 1) - 1 : 0;
    else if (code === "K") lines[row] = count === "2" ? "" : line.slice(0, column);
    else if (code === "J") lines.splice(row, Infinity, line.slice(0, column));
    else if (!code) lines[row] = line.slice(0, column).padEnd(column) + piece + line.slice((column += piece.length));
  }
  return lines.join("\n");
}

export function atTerminal(home: Home, args: string[], { columns = 100, env = {} } = {}) {
  const launch = [[process.execPath, home.bin, ...args], { ...home.env, TERM: "xterm-256color", ...env }, columns];
  const child = spawn("python3", ["-c", RELAY, JSON.stringify(launch)], { cwd: home.dir });
  let output = "";
  let over = false;
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => ((output += text), changed()));
  }
  child.stdin.on("error", () => {});
  const exited = new Promise<number | null>((done, failed) => {
    child.on("error", failed).on("close", (code) => ((over = true), changed(), done(code)));
  });
  onTestFinished(async () => {
    child.stdin.end();
    await exited;
  });

  const sees = (pattern: string | RegExp) =>
    until(() => {
      if (matches(replay(output), pattern)) return true;
      if (over) throw new Error("The program ended");
    }).catch((cause: unknown) => {
      throw new Error(`Expected ${String(pattern)} in:\n${replay(output)}`, { cause });
    });
  const type = (keys: string) => void child.stdin.write(keys);
  return {
    exited,
    sees,
    type,
    raw: () => output,
    screen: () => replay(output),
    /** Waits for a prompt, and answers it. */
    async answer(prompt: string | RegExp, keys = "") {
      await sees(prompt);
      type(keys + KEYS.enter);
    },
  };
}
