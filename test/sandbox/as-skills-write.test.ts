// Steps that public skills take for granted.
import { mkdirSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { findProgram } from "../../src/sandbox/environment.ts";
import { resolvePath } from "../../src/sandbox/files.ts";
import { policyFor } from "../../src/sandbox/policy.ts";
import { hintsFor } from "../../src/tools/command-result.ts";
import { scratchHome } from "../assistant/scratch.ts";
import { available } from "./available.ts";
import { openRig } from "./rig.ts";

const PATH = "/usr/bin:/bin";

describe.skipIf(!available.bubblewrap)("in a sandbox", () => {
  test("a socket fits in the temp folder, however long that folder's real path is", async () => {
    scratchHome();
    const { sh } = openRig(loadConfig({}, { PATH }), `group:telegram:${"1".repeat(70)}`);
    const bind = `import os, socket; socket.socket(socket.AF_UNIX).bind(os.environ["TMPDIR"] + "/a.sock"); print("bound")`;
    expect(await sh(`python3 -c '${bind}'`)).toBe("bound\n");
  });

  test("python is python3 where there is no other, and imports what it has just installed", async () => {
    const home = scratchHome();
    mkdirSync(home.path("bin"));
    symlinkSync(findProgram("python3", PATH)!, home.path("bin/python3"));
    const { sh } = openRig(loadConfig({}, { PATH: home.path("bin") }));
    const install = `import site; open(site.USER_SITE + "/fresh.py", "w").write("print(42)"); import fresh`;
    expect(await sh(`python -c '${install}'`)).toBe("42\n");
  });

  test("pnpm gets the user's registry, and what it installs is found", async () => {
    scratchHome().write(".npmrc", "registry=https://mirror.example/\n");
    const { sh } = openRig(loadConfig({}, { PATH }));
    const install = "mkdir -p $PNPM_HOME/bin; ln -s /bin/echo $PNPM_HOME/bin/tool";
    expect(await sh(`${install}; tool $pnpm_config_registry`)).toBe("https://mirror.example/\n");
  });

  test("a hint names the real cause", async () => {
    scratchHome();
    const { run } = openRig(loadConfig({}, { PATH }));
    const hints = async (command: string) => hintsFor(await run(command)).join("\n");
    expect(await hints("python3 -c 'import absent'")).toBe("");
    expect(await hints("echo true > a.sh; $PWD/a.sh")).toMatch(/^That file cannot be run by its name[^\n]*$/);
    expect(await hints("ps ax | grep firefox")).toContain("only its own processes");
  });
});

test("for the file tools, ~ is the commands' HOME where only that has the file or its folder", () => {
  const home = scratchHome();
  const policy = policyFor(loadConfig({}, { PATH }), "private");
  for (const file of [".tasks/list.md", "todo.txt", "Documents/a.txt", ".bashrc"]) {
    home.write(`${policy.home}/${file}`, "");
  }
  for (const file of ["Documents/b.txt", ".bashrc"]) home.write(file, "");
  for (const file of [".tasks/list.md", ".tasks/new.md", "todo.txt", "Documents/a.txt"]) {
    expect(resolvePath(policy, `~/${file}`, "write")).toBe(`${policy.home}/${file}`);
  }
  for (const file of ["new.txt", "Documents/new.txt", "Documents/b.txt", ".bashrc"]) {
    expect(() => resolvePath(policy, `~/${file}`, "write")).toThrow("request_access");
  }
});
