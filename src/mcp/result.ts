import type { CallToolResult } from "@modelcontextprotocol/client";
import { text, type Content, type Image } from "../agent/messages.ts";
import type { Config } from "../config/config.ts";
import { findSecrets } from "../config/secrets.ts";
import { imageProblem, imageType } from "../documents/documents.ts";
import { clipMiddle } from "../text/clip.ts";
import { tryDecodeText } from "../text/decode.ts";

const MAX_IMAGES = 8;

/** What the model is to read of a result. One that the server marks as an error is thrown. */
export function toOutput(result: CallToolResult, config: Config): string | Content[] {
  const parts = result.content.map(toPart);
  const texts = parts.filter((part) => typeof part === "string");
  const images = parts.filter((part) => typeof part !== "string");
  // A server should repeat structured content as text, but some give only a caption, or nothing.
  const structured = result.structuredContent === undefined ? "" : JSON.stringify(result.structuredContent);
  if (structured && images.length === 0 && !repeats(texts.join(""), structured)) texts.push(structured);
  if (images.length > MAX_IMAGES) texts.push(`[${images.length - MAX_IMAGES} more images left out]`);
  const said = texts.join("\n");
  if (result.isError) throw new Error(said || "The tool failed without saying why.");
  if (images.length === 0) return said || "(no output)";
  // Blocks are passed on whole, so their text is masked and capped here.
  const caption = clipMiddle(findSecrets(config).mask(said), config.agents.defaults.maxToolResultChars);
  return [...(caption.trim() ? [text(caption)] : []), ...images.slice(0, MAX_IMAGES)];
}

function repeats(said: string, json: string): boolean {
  return said !== "" && (said.length * 2 >= json.length || json.includes(JSON.stringify(said)));
}

function toPart(block: CallToolResult["content"][number]): string | Image {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
      return toImage(block.data);
    case "audio":
      return `[Audio (${block.mimeType}), which cannot be shown]`;
    case "resource_link":
      return `[${block.name}](${block.uri}) ${block.description ?? ""}`.trim();
    case "resource": {
      const { resource } = block;
      if ("text" in resource) return `${resource.uri}:\n${resource.text}`;
      const type = resource.mimeType ?? "binary";
      if (type.startsWith("text/")) {
        const content = tryDecodeText(Buffer.from(resource.blob, "base64"));
        return `${resource.uri}:\n${content ?? "[It is not UTF-8 text, and cannot be shown]"}`;
      }
      return type.startsWith("image/") ? toImage(resource.blob) : `[${resource.uri} (${type}), which cannot be shown]`;
    }
  }
}

/** The type comes from the bytes, since a model refuses an image that is labelled wrongly. */
function toImage(base64: string): string | Image {
  const bytes = Buffer.from(base64, "base64");
  const [mediaType, problem] = [imageType(bytes), imageProblem(bytes)];
  if (!mediaType || problem) return `[An image is left out: ${problem}]`;
  return { type: "image", mediaType, base64: bytes.toString("base64") };
}
