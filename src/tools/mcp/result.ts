// Turns the result of an MCP call into text and images for the model.
import type { CallToolResult } from "@modelcontextprotocol/client";
import type { Image } from "../../domain/messages.ts";
import { describeError } from "../../lib/errors.ts";
import { tryDecodeText } from "../../lib/text/decode.ts";
import { isDocument, isImage, prepareImage, readDocument } from "../documents/documents.ts";

const MAX_IMAGES = 8;

/** What the model is to read of a result. One that the server marks as an error is thrown. */
export async function toOutput(result: CallToolResult, signal: AbortSignal): Promise<string | (string | Image)[]> {
  const parts = (await Promise.all(result.content.map((block) => toParts(block, signal)))).flat();
  const texts = parts.filter((part) => typeof part === "string");
  const images = parts.filter((part) => typeof part !== "string");
  // A server should repeat structured content as text, but some give only a caption, or nothing.
  const structured = result.structuredContent === undefined ? "" : JSON.stringify(result.structuredContent);
  if (structured && images.length === 0 && !repeats(texts.join(""), structured)) texts.push(structured);
  if (images.length > MAX_IMAGES) texts.push(`[${images.length - MAX_IMAGES} more images left out]`);
  const said = texts.join("\n");
  if (result.isError) throw new Error(said || "The tool failed without saying why.");
  if (images.length === 0) return said || "(no output)";
  return [...(said.trim() ? [said] : []), ...images.slice(0, MAX_IMAGES)];
}

function repeats(said: string, json: string): boolean {
  return said !== "" && (said.length * 2 >= json.length || json.includes(JSON.stringify(said)));
}

type Parts = string | (string | Image)[];

async function toParts(block: CallToolResult["content"][number], signal: AbortSignal): Promise<Parts> {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
      return imageParts(Buffer.from(block.data, "base64"), signal);
    case "audio":
      return `[Audio (${block.mimeType}), which cannot be shown]`;
    case "resource_link":
      return `[${block.name}](${block.uri}) ${block.description ?? ""}`.trim();
    case "resource": {
      const { resource } = block;
      if ("text" in resource) return `${resource.uri}:\n${resource.text}`;
      const type = resource.mimeType ?? "binary";
      const bytes = Buffer.from(resource.blob, "base64");
      if (type.startsWith("text/")) {
        const content = tryDecodeText(bytes);
        return `${resource.uri}:\n${content ?? "[It is not UTF-8 text, and cannot be shown]"}`;
      }
      if (isDocument(resource.uri, bytes)) return documentParts(resource.uri, bytes, signal);
      return isImage(bytes) ? imageParts(bytes, signal) : `[${resource.uri} (${type}), which cannot be shown]`;
    }
  }
}

/** The type comes from the bytes, since a model refuses an image that is labelled wrongly. */
async function imageParts(bytes: Buffer, signal: AbortSignal): Promise<Parts> {
  const prepared = await prepareImage(bytes, signal);
  if ("problem" in prepared) return `[An image is left out: ${prepared.problem}]`;
  return prepared.note ? [`[${prepared.note}]`, prepared.image] : [prepared.image];
}

/** A document that cannot be read does not spoil the rest of the result. */
async function documentParts(uri: string, bytes: Buffer, signal: AbortSignal): Promise<Parts> {
  try {
    const document = await readDocument(uri, bytes, { signal });
    return [
      `${uri}:\n${document.text}`,
      ...document.pageImages.map((block) => (block.type === "text" ? block.text : block)),
    ];
  } catch (error) {
    signal.throwIfAborted();
    return `[${describeError(error)}]`;
  }
}
