// Starts real llama.cpp, Ollama and whisper.cpp servers on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, linkSync, mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "../fakes/server.ts";
import { convertedModel, type Architecture } from "./gguf.ts";
import { CACHE, download, program, run } from "./install.ts";
import { whisperModel } from "./whisper-model.ts";

/** The small one is quick. The large one is able to call tools. Both have a window of 8,192 tokens. */
export const MODELS = {
  "135m": "HuggingFaceTB/SmolLM2-135M-Instruct",
  "1.7b": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
};
export type Size = keyof typeof MODELS;

const MODEL_FILES = [
  "config.json",
  "tokenizer.json",
  "tokenizer_config.json",
  "special_tokens_map.json",
  "model.safetensors",
];
/** One core is left for nanobot. A server whose threads have to share cores slows down many times over. */
const THREADS = String(Math.max(1, availableParallelism() - 1));
const beside = (file: string) => join(import.meta.dirname, file);

/** `launch` gives the arguments and the variables that make the program listen at an address. */
async function start(path: string, readyPath: string, launch: (host: string) => { args: string[]; env?: object }) {
  const placeholder = await serve(async () => {});
  await placeholder.close();
  const { url } = placeholder;
  const { args, env: own } = launch(new URL(url).host);
  const home = join(CACHE, "home");
  mkdirSync(home, { recursive: true });
  const env = { HOME: home, PATH: process.env.PATH, ...own };
  // A pipe would fill up, and stop the server, while this process waits for a model to be converted.
  const logFile = join(CACHE, `${basename(path)}.log`);
  const descriptor = openSync(logFile, "w");
  const child = spawn(path, args, { cwd: home, env, stdio: ["ignore", "ignore", descriptor] });
  closeSync(descriptor);
  const exited = once(child, "exit");
  const log = () => readFileSync(logFile, "utf8").slice(-4000);
  while (!(await fetch(url + readyPath).catch(() => undefined))?.ok) {
    if (child.exitCode !== null) throw new Error(`${path} did not start:\n${log()}`);
    await sleep(200);
  }
  return {
    url,
    env,
    /** The end of what the server has logged. */
    log,
    async close() {
      child.kill();
      await exited;
    },
  };
}

const listenAt = (host: string) => ["--host", "127.0.0.1", "--port", host.split(":")[1]];

/** Ollama on its defaults. `create` gives it a model from a file or a folder, with a template from this folder. */
async function startEmptyOllama() {
  const ollama = program("ollama");
  const server = await start(ollama, "/api/version", (host) => ({
    args: ["serve"],
    env: { OLLAMA_HOST: host, OLLAMA_NO_CLOUD: "1", OLLAMA_DEBUG: "1" },
  }));
  function create(name: string, source: string, templateFile: string, args: string[] = []): void {
    const modelfile = join(CACHE, "Modelfile");
    const template = readFileSync(beside(templateFile), "utf8");
    const parameters = `PARAMETER stop <|im_end|>\nPARAMETER num_thread ${THREADS}\n`;
    writeFileSync(modelfile, `FROM ${source}\nTEMPLATE """${template}"""\n${parameters}`);
    run(ollama, ["create", name, "-f", modelfile, ...args], server.env);
  }
  return { ...server, create };
}

/** Ollama with SmolLM2 as `smollm2:SIZE`. It also converts the model from Hugging Face's format. */
export async function startOllama(size: Size) {
  const server = await startEmptyOllama();
  const [name, gguf] = [`smollm2:${size}`, join(CACHE, `${size}.gguf`)];
  if (existsSync(gguf)) {
    server.create(name, gguf, "smollm2.gotmpl");
  } else {
    server.create(name, download(MODELS[size], MODEL_FILES), "smollm2.gotmpl", ["-q", "q8_0"]);
    const shown = await fetch(`${server.url}/api/show`, { method: "POST", body: JSON.stringify({ model: name }) });
    linkSync(/^FROM (\/.*)/m.exec((await shown.json()).modelfile)![1], gguf);
  }
  return server;
}

/** Ollama with that model, under that name. conda-forge builds llama.cpp without AVX2, so that writes ten times more slowly. */
export async function startLargerModel(architecture: Architecture) {
  const gguf = convertedModel(architecture);
  const server = await startEmptyOllama();
  server.create(architecture, gguf, `${architecture}.gotmpl`);
  return server;
}

export async function startLlamaCpp(size: Size, contextWindow = 8192) {
  const gguf = join(CACHE, `${size}.gguf`);
  if (!existsSync(gguf)) await (await startOllama(size)).close();
  const model = ["-m", gguf, "-c", String(contextWindow), "--chat-template-file", beside("smollm2.jinja")];
  return start(program("llama-server"), "/health", (host) => ({ args: [...model, "-t", THREADS, ...listenAt(host)] }));
}

/** With `convert` it takes any format that ffmpeg reads, and otherwise none that chat apps record in. */
export function startWhisper({ convert }: { convert: boolean }) {
  const args = ["-m", whisperModel(), "-t", THREADS, ...(convert ? ["--convert"] : [])];
  return start(program("whisper-server"), "/health", (host) => ({ args: [...args, ...listenAt(host)] }));
}
