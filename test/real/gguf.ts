// Converts a model from Hugging Face's format to llama.cpp's, GGUF: settings, a list of the tensors, then their data.
import { appendFileSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CACHE, download, program, run } from "./install.ts";
import { tensorsIn, type Tensor } from "./safetensors.ts";

/** The models for the main job, by the name of their architecture. `splitter` names how text is cut before its tokens. */
export const LARGER_MODELS = {
  smollm3: { repository: "HuggingFaceTB/SmolLM3-3B", splitter: "llama-bpe" },
  granite: { repository: "ibm-granite/granite-3.3-2b-instruct", splitter: "refact" },
};
export type Architecture = keyof typeof LARGER_MODELS;

const WEIGHTS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"];
const RENAMED: [RegExp, string][] = [
  [/^model\.embed_tokens/, "token_embd"],
  [/^model\.norm/, "output_norm"],
  [/^model\.layers/, "blk"],
  [/input_layernorm/, "attn_norm"],
  [/post_attention_layernorm/, "ffn_norm"],
  [/self_attn\.o_proj/, "attn_output"],
  [/self_attn\.(\w)_proj/, "attn_$1"],
  [/mlp\.(\w+)_proj/, "ffn_$1"],
];

// The numbers by which GGUF names its types.
const VALUE = { uint32: 4, int32: 5, float32: 6, boolean: 7, string: 8, array: 9 };
const TENSOR = { float32: 0, bfloat16: 30 };
const TOKEN = { normal: 1, control: 3, added: 4 };
const GGUF_VERSION = 3;
const ALIGNMENT = 32;

const uint32 = (value: number) => Buffer.from(Uint32Array.of(value).buffer);
const uint64 = (value: number) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const string = (text: string) => Buffer.concat([uint64(Buffer.byteLength(text)), Buffer.from(text)]);

const setting = {
  integer: (value: number) => [uint32(VALUE.uint32), uint32(value)],
  float: (value: number) => [uint32(VALUE.float32), Buffer.from(Float32Array.of(value).buffer)],
  boolean: (value: boolean) => [uint32(VALUE.boolean), Buffer.of(Number(value))],
  string: (value: string) => [uint32(VALUE.string), string(value)],
  list: (type: number, items: Buffer[]) => [uint32(VALUE.array), uint32(type), uint64(items.length), ...items],
};

/** The path of the model for llama.cpp, quantised to Q4_0, which is quick on a processor with AVX2. */
export function convertedModel(architecture: Architecture): string {
  const target = join(CACHE, `${architecture}.gguf`);
  if (existsSync(target)) return target;
  const [whole, quantised] = [`${target}.whole`, `${target}.part`];
  const folder = download(LARGER_MODELS[architecture].repository, ["config.json", "tokenizer.json", ...WEIGHTS]);
  writeGguf(folder, whole);
  run(program("llama-quantize"), [whole, quantised, "Q4_0"]);
  renameSync(quantised, target);
  rmSync(whole);
  return target;
}

function writeGguf(folder: string, path: string): void {
  const json = (file: string) => JSON.parse(readFileSync(join(folder, file), "utf8"));
  const config = json("config.json");
  const settings = Object.entries(settingsOf(config, json("tokenizer.json")));
  const tensors = WEIGHTS.flatMap((file) => tensorsIn(join(folder, file)));
  const parts = [Buffer.from("GGUF"), uint32(GGUF_VERSION), uint64(tensors.length), uint64(settings.length)];
  for (const [key, value] of settings) parts.push(string(key), Buffer.concat(value));
  // The size of every tensor is a multiple of the alignment, so only the header needs padding.
  let offset = 0;
  for (const { name, shape } of tensors) {
    const [type, width] = shape.length === 1 ? [TENSOR.float32, 4] : [TENSOR.bfloat16, 2];
    parts.push(string(RENAMED.reduce((text, [from, to]) => text.replace(from, to), name)));
    parts.push(uint32(shape.length), ...shape.toReversed().map(uint64), uint32(type), uint64(offset));
    offset += shape.reduce((size, length) => size * length, width);
  }
  const header = Buffer.concat(parts);
  writeFileSync(path, Buffer.concat([header], Math.ceil(header.length / ALIGNMENT) * ALIGNMENT));
  for (const tensor of tensors) appendFileSync(path, dataOf(tensor, config.hidden_size / config.num_attention_heads));
}

function settingsOf(config, { model, added_tokens: added }): Record<string, Buffer[]> {
  const tokens: { text: string; type: number }[] = [];
  for (const [text, id] of Object.entries<number>(model.vocab)) tokens[id] = { text, type: TOKEN.normal };
  for (const { id, content, special } of added) {
    tokens[id] = { text: content, type: special ? TOKEN.control : TOKEN.added };
  }
  const strings = (texts: string[]) => setting.list(VALUE.string, texts.map(string));
  const types = tokens.map(({ type }) => uint32(type));
  const architecture: Architecture = config.model_type;
  const sizes = {
    block_count: setting.integer(config.num_hidden_layers),
    context_length: setting.integer(config.max_position_embeddings),
    embedding_length: setting.integer(config.hidden_size),
    feed_forward_length: setting.integer(config.intermediate_size),
    "attention.head_count": setting.integer(config.num_attention_heads),
    "attention.head_count_kv": setting.integer(config.num_key_value_heads),
    "attention.layer_norm_rms_epsilon": setting.float(config.rms_norm_eps),
    "rope.freq_base": setting.float(config.rope_theta),
    ...(architecture === "granite" && {
      "attention.scale": setting.float(config.attention_multiplier),
      embedding_scale: setting.float(config.embedding_multiplier),
      residual_scale: setting.float(config.residual_multiplier),
      logit_scale: setting.float(config.logits_scaling),
    }),
  };
  return {
    "general.architecture": setting.string(architecture),
    ...Object.fromEntries(Object.entries(sizes).map(([key, value]) => [`${architecture}.${key}`, value])),
    "tokenizer.ggml.model": setting.string("gpt2"),
    "tokenizer.ggml.pre": setting.string(LARGER_MODELS[architecture].splitter),
    "tokenizer.ggml.tokens": strings(tokens.map(({ text }) => text)),
    "tokenizer.ggml.token_type": setting.list(VALUE.int32, types),
    "tokenizer.ggml.merges": strings(model.merges.map((pair: string[]) => pair.join(" "))),
    "tokenizer.ggml.bos_token_id": setting.integer(config.bos_token_id),
    "tokenizer.ggml.eos_token_id": setting.integer(config.eos_token_id),
    "tokenizer.ggml.add_bos_token": setting.boolean(false),
  };
}

function dataOf({ name, shape, read }: Tensor, headSize: number): Buffer {
  const data = read();
  // llama.cpp wants vectors in float32, of which a bfloat16 is the upper half.
  if (shape.length === 1) {
    return Buffer.from(Uint32Array.from(new Uint16Array(data.buffer), (bits) => bits << 16).buffer);
  }
  if (!/[qk]_proj/.test(name)) return data;
  // Positions are encoded by rotating pairs of rows. Hugging Face keeps a pair half a head apart, llama.cpp together.
  const rowBytes = data.length / shape[0];
  const rows = Array.from({ length: shape[0] }, (_, row) => {
    const inHead = row % headSize;
    const source = row - inHead + Math.floor(inHead / 2) + ((inHead % 2) * headSize) / 2;
    return data.subarray(source * rowBytes, (source + 1) * rowBytes);
  });
  return Buffer.concat(rows);
}
