// Converts Whisper from Hugging Face's format to whisper.cpp's: sizes, mel filters, vocabulary, then the tensors.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CACHE, download } from "./install.ts";
import { tensorsIn, type Tensor } from "./safetensors.ts";

const GGML_MAGIC = 0x67_67_6d_6c;
const RENAMED: [RegExp, string][] = [
  [/^model\./, ""],
  [/\.layers\./, ".blocks."],
  [/self_attn_layer_norm/, "attn_ln"],
  [/encoder_attn_layer_norm/, "cross_attn_ln"],
  [/final_layer_norm/, "mlp_ln"],
  [/self_attn/, "attn"],
  [/encoder_attn/, "cross_attn"],
  [/q_proj/, "query"],
  [/k_proj/, "key"],
  [/v_proj/, "value"],
  [/out_proj/, "out"],
  [/fc1/, "mlp.0"],
  [/fc2/, "mlp.2"],
  [/^encoder\.layer_norm/, "encoder.ln_post"],
  [/^decoder\.layer_norm/, "decoder.ln"],
  [/embed_positions\.weight/, "positional_embedding"],
  [/embed_tokens/, "token_embedding"],
];

const integers = (...values: number[]) => Buffer.from(Int32Array.from(values).buffer);

/** The path of whisper-tiny for whisper.cpp. */
export function whisperModel(): string {
  const target = join(CACHE, "whisper-tiny.bin");
  if (existsSync(target)) return target;
  const files = ["config.json", "preprocessor_config.json", "vocab.json", "model.safetensors"];
  const folder = download("openai/whisper-tiny", files);
  const [config, { mel_filters: filters }, vocabulary] = files
    .slice(0, 3)
    .map((file) => JSON.parse(readFileSync(join(folder, file), "utf8")));
  const sizes = `vocab_size max_source_positions d_model encoder_attention_heads encoder_layers
    max_target_positions d_model decoder_attention_heads decoder_layers num_mel_bins`.split(/\s+/);
  const tokens = Object.keys(vocabulary).toSorted((a, b) => vocabulary[a] - vocabulary[b]);
  const parts = [
    // The final 1 says that matrices are in half precision.
    integers(GGML_MAGIC, ...sizes.map((key) => config[key]), 1),
    integers(filters.length, filters[0].length),
    Buffer.from(Float32Array.from(filters.flat()).buffer),
    integers(tokens.length),
    ...tokens.map(bytesOf).flatMap((bytes) => [integers(bytes.length), bytes]),
    ...tensorsIn(join(folder, "model.safetensors")).flatMap(converted),
  ];
  writeFileSync(target, Buffer.concat(parts));
  return target;
}

/** The vocabulary writes each byte that is not printable as a character from U+0100 on. */
const UNPRINTABLE = Array.from({ length: 256 }, (_, byte) => byte).filter(
  (byte) => byte <= 32 || (byte >= 127 && byte <= 160) || byte === 173,
);
const bytesOf = (token: string) =>
  Buffer.from(Array.from(token, (char) => char.charCodeAt(0)).map((code) => UNPRINTABLE[code - 256] ?? code));

function converted(tensor: Tensor): Buffer[] {
  const name = RENAMED.reduce((text, [from, to]) => text.replace(from, to), tensor.name);
  const half = tensor.shape.length > 1 && !name.endsWith("positional_embedding");
  const shape = /conv\d\.bias/.test(name) ? [...tensor.shape, 1] : tensor.shape;
  const header = integers(shape.length, name.length, Number(half), ...shape.toReversed());
  return [header, Buffer.from(name), half ? toHalfPrecision(tensor.read()) : tensor.read()];
}

/** These weights were trained in half precision, so dropping the low bits loses nothing. */
function toHalfPrecision(floats: Buffer): Buffer {
  const halves = Uint16Array.from({ length: floats.length / 4 }, (_, index) => {
    const bits = floats.readUInt32LE(index * 4);
    const exponent = ((bits >>> 23) & 0xff) - 112;
    const tiny = Math.round(Math.abs(floats.readFloatLE(index * 4)) * 2 ** 24);
    return ((bits >>> 16) & 0x80_00) | (exponent > 0 ? (exponent << 10) | ((bits >>> 13) & 0x3_ff) : tiny);
  });
  return Buffer.from(halves.buffer);
}
