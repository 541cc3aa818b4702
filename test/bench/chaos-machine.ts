// The machine that a chaos run's gateway lives on: a small disk, a database lock and a clock that the run controls.
// All three are the run's own. The disk is a tmpfs in a private mount namespace, and only the gateway sees the clock.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { errorCode } from "../../src/lib/errors.ts";
import { type Home, repo } from "../fakes/home.ts";

const DISK_MB = 24;

/** Without user namespaces there is no disk to fill. */
export const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", tmpdir()]).status === 0;

/** Keeps the namespace alive from one gateway to the next, and runs each line of its input on the database. */
const KEEPER = `
  const { DatabaseSync } = require("@photostructure/sqlite");
  let db;
  require("node:readline").createInterface({ input: process.stdin }).on("line", (sql) => {
    db ??= new DatabaseSync(process.argv[1], { timeout: 60000 });
    db.exec(sql);
    console.log("done");
  });
  console.log("ready");`;

/** Loaded before the bin. It moves Date by the number of milliseconds in a file, which it reads at SIGUSR2. */
const CLOCK = `
  const RealDate = Date;
  let offset = 0;
  process.on("SIGUSR2", () => (offset = Number(require("node:fs").readFileSync(__dirname + "/clock-offset", "utf8"))));
  const now = () => RealDate.now() + offset;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args, type) => Reflect.construct(target, args.length ? args : [now()], type),
    get: (target, key) => (key === "now" ? now : target[key]),
  });`;

export async function openMachine(home: Home) {
  const folder = home.path(".nanobot");
  const config = home.write("config.json", home.read(".nanobot/config.json"), 0o600);
  const mount = `mount -t tmpfs -o size=${DISK_MB}m,mode=700 none "$0" && exec "$@"`;
  const [program, ...args] = [
    ...(canMount ? ["unshare", "-rm", "sh", "-c", mount, folder] : []),
    process.execPath,
    "-e",
    KEEPER,
    `${folder}/config.db`,
  ];
  const keeper = spawn(program!, args, { cwd: repo, env: home.env, stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(keeper, "exit");
  const replies = createInterface({ input: keeper.stdout })[Symbol.asyncIterator]();
  const reply = async () => assert(!(await replies.next()).done, "The keeper of the scratch disk has ended.");
  const runSql = (sql: string) => (keeper.stdin.write(`${sql}\n`), reply());
  await reply();

  /** The bot's folder, as this process reaches it. */
  const disk = canMount ? `/proc/${keeper.pid}/root${folder}` : folder;
  copyFileSync(config, `${disk}/config.json`);
  const enter = ["nsenter", "-t", String(keeper.pid), "-U", "-m", "--preserve-credentials", `--wd=${home.dir}`];

  return {
    disk,
    /** Runs the bin on this machine. */
    command: [...(canMount ? enter : []), process.execPath, "--require", home.write("clock.cjs", CLOCK), home.bin],
    lockDatabase: () => runSql("BEGIN IMMEDIATE"),
    unlockDatabase: () => runSql("ROLLBACK"),
    fillDisk() {
      assert(canMount, "Only the run's own tmpfs may be filled.");
      try {
        writeFileSync(`${disk}/filler`, Buffer.alloc(DISK_MB * 2 ** 20));
      } catch (error) {
        if (errorCode(error) !== "ENOSPC") throw error;
      }
    },
    freeDisk: () => rmSync(`${disk}/filler`),
    moveClock(gateway: { kill(signal: NodeJS.Signals): unknown }, offsetMs: number) {
      renameSync(home.write("clock-offset.new", String(offsetMs)), home.path("clock-offset"));
      gateway.kill("SIGUSR2");
    },
    async close() {
      keeper.kill("SIGKILL");
      await exited;
    },
  };
}

export type Machine = Awaited<ReturnType<typeof openMachine>>;
