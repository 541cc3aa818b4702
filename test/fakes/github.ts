// Git repositories in a scratch home, which git there takes for those on github.com.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import type { Home } from "./home.ts";

/** Makes git take github.com to be ~/hub. */
export function redirectGitHub(home: Home) {
  home.write(
    ".gitconfig",
    `[user]\nname = test\nemail = test@example.com\n[url "file://${home.path("hub")}/"]\ninsteadOf = https://github.com/\n`,
  );
}

export function repository(home: Home, name: string) {
  mkdirSync(home.path("hub", name), { recursive: true });
  const git = (...args: string[]) =>
    execFileSync("git", args, { cwd: home.path("hub", name), env: home.env, encoding: "utf8" }).trim();
  git("init", "--quiet", "--initial-branch=main");
  function commit(files: Record<string, string>) {
    for (const [path, text] of Object.entries(files)) {
      home.write(`hub/${name}/${path}`, text, path.endsWith(".sh") ? 0o755 : 0o644);
    }
    git("add", "--all");
    git("commit", "--quiet", "--message", "Change");
    return git("rev-parse", "HEAD");
  }
  return { git, commit };
}
