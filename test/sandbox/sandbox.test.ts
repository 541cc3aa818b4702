import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname } from "node:path";
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import type { Audience } from "../../src/domain/work.ts";
import { findConfiner } from "../../src/sandbox/confine/confiner.ts";
import { createHome, type Home } from "../fakes/home.ts";
import { available, works } from "./available.ts";
import { openRig } from "./rig.ts";

const CANARY = "canary-7f3a";

let home: Home;
beforeEach(() => {
  home = createHome();
  vi.stubEnv("HOME", home.dir);
});
afterEach(() => home.remove());

function configWith(sandboxes: string | undefined, exec = {}, PATH = process.env.PATH) {
  home.configure({ providers: { anthropic: { apiKey: CANARY } }, tools: { exec, ssrfWhitelist: ["127.0.0.1"] } });
  return loadConfig({}, { NANOBOT_SANDBOXES: sandboxes, PATH });
}

function link(path: string, target: string) {
  mkdirSync(dirname(home.path(path)), { recursive: true });
  symlinkSync(target, home.path(path));
}

const program = (path: string, script: string) => home.write(path, `#!/bin/sh\n${script}\n`, 0o755);

async function serve(address: string | { host: string; port: number }) {
  const server = createServer((_request, response) => response.end("served")).listen(address);
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return server.address() as AddressInfo;
}

describe("finding a sandbox", () => {
  it.skipIf(!available.bubblewrap)("prefers bubblewrap", async () => {
    expect((await findConfiner(configWith(undefined)))?.name).toBe("bubblewrap");
  });

  it("finds none when told so, and names a misspelling", async () => {
    expect(await findConfiner(configWith("none"))).toBeUndefined();
    await expect(findConfiner(configWith("landlok"))).rejects.toThrow(/"landlok".*landlock/);
  });

  it("does not trust a launcher that the agent could replace", async () => {
    const sandboxRwBinds = ["/usr", "/run", "/home"];
    expect(await findConfiner(configWith(undefined, { sandboxRwBinds }))).toBeUndefined();
  });
});

for (const name of ["bubblewrap", "Landlock"] as const) {
  async function shell(options: { exec?: object; path?: string[]; audience?: Audience; skills?: string[] } = {}) {
    const PATH = [...(options.path ?? []).map((entry) => home.path(entry)), process.env.PATH].join(":");
    const { shell: opened, sh } = openRig(configWith(name, options.exec, PATH), options.audience, options.skills);
    expect(await opened.confinement()).toMatchObject({ name, forcesProxy: true });
    const loaded = options.skills?.map((folder) => ({ folder, name: "demo" }));
    /** `$U` is the user's own home folder. */
    return (script: string) => sh(`export U=${home.dir}; ${script}`, { loaded: loaded ?? [] });
  }
  /** A script that prints those of the paths that it can read, or write. */
  const readable = (...paths: string[]) => paths.map((path) => `cat ${path} &>/dev/null && echo ${path}`).join("\n");
  const writable = (...paths: string[]) => paths.map((path) => `(: >> ${path}) 2>&- && echo ${path}`).join("\n");

  describe.skipIf(!available[name])(`under ${name}`, () => {
    it("ordinary commands just run", async () => {
      const sh = await shell();
      const { port } = await serve({ host: "127.0.0.1", port: 0 });
      home.write(`${home.workspace}/tool/package.json`, '{"name":"tool","version":"1.0.0","bin":"cli.sh"}');
      program(`${home.workspace}/tool/cli.sh`, "echo from npx");
      const output = await sh(`set -e
        ls nothing 2>/dev/null || cat <(echo substituted) > /dev/stderr
        git init -q -b main repo; git -C repo commit -q --allow-empty -m hi
        git -C repo log --format=%s
        python3 -c 'import os, ssl; open("a", "w"); os.rename("a", "repo/a"); print("python")'
        npx --offline ./tool
        sleep 100 & kill $!
        curl -sS http://localhost:${port}/?format=json`);
      expect(output).toBe("substituted\nhi\npython\nfrom npx\nserved");
    });

    it.skipIf(!works("python3", "-m", "pip", "--version"))("pip installs into the sandbox's own HOME", async () => {
      const sh = await shell();
      home.write(`${home.workspace}/demo.py`, 'print("installed")');
      home.write(`${home.workspace}/demo-1.dist-info/METADATA`, "Metadata-Version: 2.1\nName: demo\nVersion: 1\n");
      home.write(`${home.workspace}/demo-1.dist-info/WHEEL`, "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n");
      home.write(`${home.workspace}/demo-1.dist-info/RECORD`, "");
      const output = await sh(`python3 -m zipfile -c demo-1-py3-none-any.whl demo.py demo-1.dist-info
        python3 -m pip install --no-index *.whl
        cd && python3 -c 'import demo'`);
      expect(output).toMatch(/\ninstalled\n$/);
    });

    it("the workspace, HOME and the temp folder last between commands", async () => {
      const sh = await shell();
      const tmp = name === "bubblewrap" ? "/tmp" : "$TMPDIR";
      await sh(`echo a > a; echo b > ~/b; echo c > ${tmp}/c`);
      expect(await sh("cat a ~/b $TMPDIR/c")).toBe("a\nb\nc\n");
      expect(home.read(`${home.workspace}/a`)).toBe("a\n");
    });

    it("the rest of home, the config and the database are out of reach, also through a link", async () => {
      const sh = await shell();
      const secrets = [".ssh/id", ".nanobot/config.db", ".nanobot/config.json"].map((file) => home.write(file, CANARY));
      link(`${home.workspace}/link`, secrets[0]);
      expect(await sh(readable(...secrets, "link", "/etc/passwd"))).toBe("/etc/passwd\n");
      expect(await sh(writable(...secrets, "link", "$U/new", "$U/.nanobot/new", "new"))).toBe("new\n");
    });

    it("has no capabilities, and reaches neither another process nor a socket", async () => {
      const sh = await shell();
      const other = spawn("sleep", ["100"], { env: { CANARY, PATH: process.env.PATH } });
      onTestFinished(() => void other.kill());
      await serve(home.path("service.sock"));
      expect(await sh("grep CapEff /proc/self/status")).toMatch(/^CapEff:\s+0+\n$/);
      expect(await sh(readable(`/proc/${other.pid}/environ`, "/proc/self/environ"))).toMatch(/^\/proc\/self\S+\n$/);
      expect(await sh("curl -s --unix-socket $U/service.sock http://localhost/; echo $?")).toBe("7\n");
    });

    it("has no network when it is switched off", async () => {
      const sh = await shell({ exec: { network: false } });
      const { port } = await serve({ host: "127.0.0.1", port: 0 });
      expect(await sh(`curl -s http://127.0.0.1:${port}/; echo $?`)).toBe("7\n");
    });

    it("binds widen it, and missing ones do no harm", async () => {
      for (const file of ["docs/a", "out/a"]) home.write(file, "");
      const sh = await shell({ exec: { sandboxRoBinds: ["~/docs", "~/gone"], sandboxRwBinds: ["~/out", "~/lost"] } });
      expect(await sh(`cd $U; ${readable("docs/a")}; ${writable("docs/a", "out/b")}`)).toBe("docs/a\nout/b\n");
    });

    it("the config stays hidden in a writable home, and the workspace open within", async () => {
      home.write("notes/a", "");
      const sh = await shell({ exec: { sandboxRwBinds: ["~"] } });
      await sh("mv $U/.nanobot $U/notes/moved");
      const script = `${readable("../config.json", "$U/notes/moved/config.json")}; ${writable("../new", "a")}`;
      expect(await sh(`${script}; cd $U; ${writable("notes/a")}`)).toBe("a\nnotes/a\n");
      expect(home.read(".nanobot/config.json")).toContain(CANARY);
    });

    it("a config in an open folder stays hidden when it is replaced", async () => {
      const file = home.write("bots/bot.json", JSON.stringify({ tools: { exec: { sandboxRoBinds: ["~/bots"] } } }));
      home.write("bots/notes", "notes\n");
      const { run } = openRig(loadConfig({ config: file }, { NANOBOT_SANDBOXES: name, PATH: process.env.PATH }));
      const { command } = await run(`read; cd ${home.path("bots")}; cat notes bot.json bot.db-wal 2>&-`, {
        background: true,
      });
      renameSync(home.write("draft", CANARY), file);
      home.write("bots/bot.db-wal", CANARY);
      command.child.write("\n");
      await command.exited;
      expect(command.read()).toBe("notes\n");
    });

    it("a guest reads only the shared parts of a skill, and nothing of the owner's", async () => {
      const skill = dirname(home.skill("demo", "text"));
      const files = [
        "SKILL.md",
        "scripts/run.py",
        "config.json",
        "data/a",
        ".env",
        "scripts/.keys/a",
        "../../MEMORY.md",
      ];
      for (const file of files) home.write(`${skill}/${file}`, "");
      link(`${skill}/scripts/alias`, "../config.json");
      link(`${skill}/assets`, "data");
      const sh = await shell({ audience: "guest:1", skills: [skill] });
      const script = `${writable("mine")}; cd ${skill}; ${readable(...files, "scripts/alias", "assets/a")}; ${writable("SKILL.md", "new")}`;
      expect(await sh(script)).toBe("mine\nSKILL.md\nscripts/run.py\n");
    });

    it("a skill folder that was swapped for a link opens nothing", async () => {
      const skill = dirname(home.skill("demo", "text"));
      const sh = await shell({ audience: "guest:1", skills: [skill] });
      home.write("private/scripts/a", CANARY);
      rmSync(skill, { recursive: true });
      link(skill, home.path("private"));
      expect(await sh(readable(`${skill}/scripts/a`, "$U/private/scripts/a"))).toBe("");
    });

    it("toolchains in the home folder run, without the credentials beside them", async () => {
      program(".rbenv/shims/shimmed", 'exec "$RBENV_ROOT/versions/1/tool"');
      program(".rbenv/versions/1/tool", "echo rbenv");
      program(".cargo/bin/crab", 'cat "$RUSTUP_HOME/settings.toml"');
      home.write(".rustup/settings.toml", "rustup\n");
      home.write(".local/share/pipx/venvs/x/pyvenv.cfg", "");
      program(".local/share/pipx/venvs/x/bin/piped", 'cat "$U/.local/share/pipx/venvs/x/lib/code"');
      home.write(".local/share/pipx/venvs/x/lib/code", "pipx\n");
      link(".local/bin/piped", "../share/pipx/venvs/x/bin/piped");
      program(".nvm/versions/node/v1/lib/node_modules/y/cli", "echo nvm");
      link(".nvm/versions/node/v1/bin/noded", "../lib/node_modules/y/cli");
      link(".nvm/current", "versions/node/v1");
      program("app/node_modules/z/cli", "echo project");
      link("app/node_modules/.bin/local-tool", "../z/cli");
      program("app/bin/script", "echo script");
      const secrets = [
        ".cargo/credentials.toml .npmrc .local/share/keyrings/login .nvm/versions/node/v1/etc/npmrc",
        "app/.env app/lib/keys app/bin/.env notes",
      ].flatMap((line) => line.split(" ").map((file) => home.write(file, CANARY)));
      link(".local/bin/not-a-program", "../../notes");
      const path = ".rbenv/shims .cargo/bin .local/bin .nvm/current/bin app/node_modules/.bin app/bin .".split(" ");
      const sh = await shell({ path });
      expect(await sh("shimmed; crab; piped; noded; local-tool; script")).toBe(
        "rbenv\nrustup\npipx\nnvm\nproject\nscript\n",
      );
      expect(await sh(`${readable(...secrets)}; ${writable("$U/.local/bin/new")}`)).toBe("");
    });

    it("Python finds the packages that the user installed with --user", async () => {
      const packages = await (await shell())("HOME=$U python3 -m site --user-site");
      home.write(`${packages.trim()}/users_own.py`, 'print("imported")');
      program(".local/bin/tool", "python3 -c 'import users_own'");
      expect(await (await shell({ path: [".local/bin"] }))("tool")).toBe("imported\n");
    });

    it.each(["private", "guest:1"] as const)(
      "a PATH entry that the agent can write opens nothing to %s",
      async (who) => {
        const secret = program("private/bin/deploy", `echo ${CANARY}`);
        link("out/bin/deploy", secret);
        link("out/tools", dirname(secret));
        link("by-way-of", "out/tools");
        const path = ["out/bin", "out/tools", "by-way-of"];
        const sh = await shell({ audience: who, exec: { sandboxRwBinds: ["~/out"] }, path });
        expect(await sh(readable(secret))).toBe("");
      },
    );
  });
}
