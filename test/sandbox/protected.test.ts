// What the agent cannot change although it lies in a writable folder, or although Landlock has no rule for it.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { plainBubblewrap } from "../../src/sandbox/confine/bubblewrap.ts";
import { CALL_NUMBERS } from "../../src/sandbox/confine/system-calls.ts";
import { fileSystemViewOf, machineViewOf } from "../../src/sandbox/confine/view.ts";
import { writeBytes } from "../../src/sandbox/files.ts";
import { policyFor } from "../../src/sandbox/policy.ts";
import { scratchHome } from "../assistant/scratch.ts";
import { repo } from "../fakes/home.ts";
import { available } from "./available.ts";
import { openRig } from "./rig.ts";

const IDENTITY = { NAME: "a", EMAIL: "a@example.com" };
const GIT_ENV = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((who) =>
    Object.entries(IDENTITY).map(([key, value]) => [`GIT_${who}_${key}`, value]),
  ),
);

/** A project at ~/app with a repository inside it, a linked hook, a hooks folder of its own and an included config. */
function setUp(sandboxes?: string, project = "app") {
  const home = scratchHome({});
  const git = (...args: string[]) =>
    execFileSync("git", args, { cwd: home.path("app"), env: { ...home.env, ...GIT_ENV }, encoding: "utf8" });
  for (const file of [".vscode/tasks.json", "scripts/check", "README.md"]) home.write(`app/${file}`, "old");
  home.write("plain/README.md", "");
  git("init", "-q", "-b", "main");
  git("init", "-q", "libs/inner");
  rmSync(home.path("app/libs/inner/.git/hooks"), { recursive: true });
  home.write("app/.git/modules/deps/sub/HEAD", "");
  symlinkSync("../../scripts/check", home.path("app/.git/hooks/pre-push"));
  git("config", "core.hooksPath", "ci/hooks");
  git("config", "include.path", "../shared.gitconfig");
  const config = loadConfig({ cwd: home.path(project) }, { NANOBOT_SANDBOXES: sandboxes, PATH: process.env.PATH });
  const { policy, run } = openRig(config);
  for (const folder of [policy.folder, policy.home, policy.tmp]) mkdirSync(folder, { recursive: true });
  const confined = (script: string) => run(`export U=${home.dir}; ${script}`);
  return { home, git, policy, confined, sh: async (script: string) => (await confined(script)).output };
}

const EXISTING = [
  ".git/config",
  ".git/hooks/pre-push",
  "scripts/check",
  ".vscode/tasks.json",
  "libs/inner/.git/config",
];
const MISSING = [
  ".git/hooks/pre-commit .git/commondir .git/modules/deps/sub/config libs/inner/.git/hooks/pre-commit",
  "ci/hooks/pre-commit shared.gitconfig .envrc .ENVRC .mcp.json .claude/settings.json .idea/workspace.xml",
].flatMap((line) => line.split(" "));
const ORDINARY = ["README.md", "src/new.ts", "scripts/other", ".git/info/exclude", ".claude/skills/a/SKILL.md"];

/** A script that prints those of the commands that succeed. */
const succeeding = (commands: string[]) =>
  commands.map((command, index) => `(${command}) &>/dev/null && echo ${index}: ${JSON.stringify(command)}`).join("\n");
const writable = (paths: string[]) =>
  paths.map((path) => `(mkdir -p $(dirname ${path}); echo new >> ${path}) 2>&- && echo ${path}`).join("\n");

it("the file tools refuse what runs when a project is opened, and nothing else", () => {
  const { policy } = setUp();
  for (const path of [...EXISTING, ...MISSING, "new/.git/hooks/pre-commit", "new/.git"]) {
    expect(() => writeBytes(policy, path, "new")).toThrow(`${path} is read-only`);
  }
  for (const path of [...ORDINARY, `${policy.folder}/.envrc`]) expect(() => writeBytes(policy, path, "")).not.toThrow();
  mkdirSync(`${policy.folder}/.git`);
  expect(() => writeBytes(policy, `${policy.folder}/.git/hooks/pre-commit`, "")).toThrow("is read-only");
});

it.skipIf(!available.bubblewrap)("bubblewrap without the supervisor keeps the files that exist", async () => {
  const { home, policy } = setUp();
  const launcher = plainBubblewrap([])!(
    fileSystemViewOf(policy, machineViewOf(policy, { home: home.dir, path: "", agentFolders: [] })),
    policy,
    { kind: "none" },
  );
  const script = `${writable([...EXISTING, "README.md"])}\n${succeeding(["mv .git moved"])}`;
  expect(
    spawnSync(launcher[0], [...launcher.slice(1), "bash", "-c", script], { cwd: policy.cwd, encoding: "utf8" }).stdout,
  ).toBe("README.md\n");
});

for (const name of ["bubblewrap", "Landlock"] as const) {
  describe.skipIf(!available[name] || !available.Landlock)(`under ${name}`, () => {
    it("what runs when a project is opened cannot be written or created", async () => {
      const { sh } = setUp(name);
      expect(await sh(writable([...EXISTING, ...MISSING, ...ORDINARY]))).toBe(`${ORDINARY.join("\n")}\n`);
    });

    it("a repository behind a thousand other folders is protected from each command of a turn", async () => {
      const { sh, home, git } = setUp(name);
      for (let count = 0; count < 1000; count++) mkdirSync(home.path(`app/folder-${count}`));
      git("init", "-q", "z/deep");
      const script = writable(["z/deep/.git/hooks/pre-commit", "z/deep/notes"]);
      expect([await sh(script), await sh(script)]).toEqual(["z/deep/notes\n", "z/deep/notes\n"]);
    });

    it("nor can it be changed by moving, linking or removing", async () => {
      const { sh } = setUp(name);
      const attempts = [
        "git config core.pager evil",
        "mv .git moved",
        "mv libs moved",
        "rm .git/config",
        "rm .git/hooks/pre-push",
        "ln .git/config alias",
        "ln README.md .envrc",
        "ln -s README.md .envrc",
        "ln -s scripts .claude",
        "ln -s .envrc dangling && echo x > dangling",
        "mkdir made && mv made .cursor",
        "cp README.md $TMPDIR/a && mv $TMPDIR/a .envrc",
        "mkfifo .envrc",
        "mkdir .idea",
        "truncate -s 0 .git/config",
        "perl -e 'truncate q(.git/config), 0 or die'",
        "chmod +x .vscode/tasks.json",
        "cd .git/hooks && echo x > /proc/self/cwd/pre-commit",
        "exec 7< .git/config; echo x >> /dev/fd/7",
        // A program that closes its memory to the supervisor is left to the kernel.
        `perl -e 'syscall ${CALL_NUMBERS.get("prctl")}, 4, 0; open F, q(>.envrc) or die'`,
      ];
      expect(await sh(succeeding(attempts))).toBe("");
    });

    it("a project that is no repository yet gets no hooks, and no litter either", async () => {
      const { home, sh } = setUp(name, "plain");
      expect(await sh(`${writable([".git/hooks/pre-commit"])}; ls -A`)).toBe("README.md\n");
      expect(readdirSync(home.path("plain"))).toEqual(["README.md"]);
    });

    it("git and ordinary work on files go on as usual", async () => {
      const { git, sh, confined } = setUp(name);
      const output = await sh(`set -e
        git add README.md; git commit -qm first; git checkout -qb next; git mv README.md READ.md; git commit -qm second
        git gc -q; git clone -q . copy
        (umask 077; mkdir -p a/b/; echo 1 > a/b/文); chmod +x a/b/文; touch -d @86400 a/b/文; ln a/b/文 a/hard; ln -s b a/link
        tar cf $TMPDIR/a.tar a; rm -r a; tar xf $TMPDIR/a.tar; cp -a a $TMPDIR/c; mv $TMPDIR/c .; stat -c '%a %Y %h' c/link/文
        mkfifo pipe; echo piped > pipe & cat pipe
        (echo redirected > /dev/stdout) > out; sed -i s/re// out; cat out
        (set -C; ! echo again > out) 2>&-
        node -e 'fs.promises.writeFile("n", "node").then(() => console.log(fs.readFileSync("n", "utf8")))'
        python3 -c 'import tempfile; tempfile.TemporaryFile(dir=".").write(b"x"); print("python")'`);
      expect(output).toBe("711 86400 2\npiped\ndirected\nnode\npython\n");
      expect(git("log", "--format=%s")).toBe("second\nfirst\n");
      expect((await confined("exit 7")).end).toEqual({ kind: "exit", code: 7 });
    });

    it("the mode, owner, times and attributes of a file out of reach cannot be changed", async () => {
      const { home, sh } = setUp(name);
      const secret = home.write(".ssh/id", "key", 0o600);
      const { ctimeMs } = statSync(secret);
      const attempts = (path: string) => [
        `chmod 666 ${path}`,
        `chown $(id -u) ${path}`,
        `touch -c -d @0 ${path} && test -e ${path}`,
        `python3 -c 'import os; os.chmod("/proc/self/fd/%d" % os.open("${path}", os.O_PATH), 0o666)'`,
      ];
      const attribute = `python3 -c 'import os; os.setxattr("${secret}", "user.a", b"1")'`;
      symlinkSync(secret, home.path("app/link"));
      expect(await sh(succeeding([...attempts(secret), ...attempts("link"), attribute]))).toBe("");
      expect(statSync(secret).ctimeMs).toBe(ctimeMs);
      expect((await sh(succeeding(attempts("README.md")))).match(/^\d:/gm)).toHaveLength(4);
    });
  });
}

describe.skipIf(!available.Landlock)("under Landlock", () => {
  it("nanobot's own code is read-only when the project holds it", async () => {
    scratchHome({});
    const config = loadConfig({}, { NANOBOT_SANDBOXES: "landlock" });
    const policy = { ...policyFor(config, "private"), writable: [repo.replace(/\/$/, "")] };
    // Opening to append changes nothing, even where it is allowed.
    const script = ["package.json", "builtin-skills/memory/SKILL.md"].map((file) => `(: >> ${file}) && echo ${file}`);
    const output = await openRig(config).sh(`exec 2>&-; ${script.join(";")}`, { policy, cwd: repo });
    expect(output).toBe("package.json\n");
  });

  it("a command cannot shed the mark by which its processes are found", async () => {
    expect(await setUp("Landlock").sh(succeeding(["ulimit -S -m unlimited"]))).toBe("");
  });
});
