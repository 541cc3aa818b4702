// Installs the real servers and models on first use. They stay in ~/.cache/nanobot-real, or in NANOBOT_REAL_DIR.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

export const CACHE = process.env.NANOBOT_REAL_DIR ?? join(homedir(), ".cache", "nanobot-real");

/** Their conda-forge builds clash, so each has an environment of its own. */
const LLAMA_CPP = ["llama.cpp", "llama.cpp=9222=cpu*"];
const PACKAGES = {
  "llama-server": LLAMA_CPP,
  "llama-quantize": LLAMA_CPP,
  ollama: ["ollama", "ollama=0.24.0=cpu*"],
  "whisper-server": ["whisper.cpp", "whisper.cpp=1.8.3"],
};

export function run(command: string, args: string[], env = process.env): void {
  try {
    // Their progress reports are long. They are shown only in the error.
    execFileSync(command, args, { env, stdio: ["ignore", "ignore", "pipe"], maxBuffer: Infinity });
  } catch (error) {
    throw error.code === "ENOENT" ? new Error(`These tests need ${command}. Install it, and run them again.`) : error;
  }
}

/** The path of a program. */
export function program(name: keyof typeof PACKAGES): string {
  const [folder, requirement] = PACKAGES[name];
  const path = join(CACHE, folder, "bin", name);
  if (!existsSync(path)) {
    run("micromamba", ["create", "-qy", "-p", join(CACHE, folder), "-c", "conda-forge", requirement]);
  }
  return path;
}

/** The folder that holds these files of a model on Hugging Face. */
export function download(repository: string, files: string[]): string {
  const folder = join(CACHE, "hf", repository.split("/")[1]);
  mkdirSync(folder, { recursive: true });
  for (const file of files.filter((name) => !existsSync(join(folder, name)))) {
    const path = join(folder, file);
    run("curl", ["-fsSL", "-o", `${path}.part`, `https://huggingface.co/${repository}/resolve/main/${file}`]);
    renameSync(`${path}.part`, path);
  }
  return folder;
}
