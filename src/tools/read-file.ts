// The `read_file` tool, for text, documents and images. Reading a SKILL.md loads the skill.
import { isAscii, isUtf8 } from "node:buffer";
import { createReadStream, readSync } from "node:fs";
import * as z from "zod";
import { isWithin } from "../config/paths.ts";
import type { Secrets } from "../config/secrets.ts";
import { text, type Content } from "../domain/messages.ts";
import type { Skill } from "../domain/skill.ts";
import { laneOf } from "../domain/work.ts";
import { isMissing } from "../lib/errors.ts";
import { decodeText, unicodeEncodingOf, withNewlines } from "../lib/text/decode.ts";
import { loadCodec, type Codec } from "../lib/text/encodings.ts";
import { formatSize } from "../lib/text/format.ts";
import { plainForm } from "../lib/text/saved-form.ts";
import { openFile, readResolved, withFile } from "../sandbox/files.ts";
import { isUsable } from "../skills/library.ts";
import { explainFixedPaths, explainPlaceholders } from "../skills/load.ts";
import { MAX_SKILL_BYTES } from "../skills/read.ts";
import type { Database } from "../store/database.ts";
import { knownEncoding, recordShown, type TextRange } from "../store/readings.ts";
import { defineTool, type ToolContext, type ToolDefinition } from "./define.ts";
import { isDocument, isImage, prepareImage, readDocument } from "./documents/documents.ts";
import { cutPage, masked, pageBytes, presentPage, type TextPage } from "./paging.ts";
import { noSuchFile, resolveToolPath } from "./paths.ts";
import { firstPage, howToGoOn } from "./skill-pages.ts";
import { decodeFile, encodingOf, MAX_TEXT_BYTES, requireText, wrongEncoding } from "./text-file.ts";

const MAX_STREAMED_BYTES = 4 * 2 ** 30;
/** Counting the lines of a larger file would take seconds for each page. */
const MAX_COUNTED_BYTES = 64 * 2 ** 20;
const MAX_DOCUMENT_BYTES = 50 * 2 ** 20;

interface ReadRequest {
  /** Resolved and checked. */
  path: string;
  offset: number;
  limit: number;
  encoding: string | undefined;
  pages: string | undefined;
}

export function readFileTool(db: Database, secrets: Secrets): ToolDefinition {
  function pageOf(
    chunks: AsyncIterable<string> | string[],
    { offset, limit }: ReadRequest,
    context: ToolContext,
    stopsEarly = false,
  ): Promise<TextPage> {
    return cutPage(masked(chunks, secrets), { offset, limit, maxBytes: pageBytes(context.maxChars), stopsEarly });
  }

  async function read(request: ReadRequest, context: ToolContext, signal: AbortSignal): Promise<Content[]> {
    const { path, pages } = request;
    const head = Buffer.alloc(4096);
    const { size, start } = withFile(path, (file) => ({
      size: file.size,
      start: head.subarray(0, readSync(file.fd, head)),
    }));

    if (isImage(start)) {
      const prepared = await prepareImage(readResolved(path, MAX_DOCUMENT_BYTES), signal);
      if ("problem" in prepared) throw new Error(`The image cannot be shown: ${prepared.problem}.`);
      return prepared.note ? [text(prepared.note), prepared.image] : [prepared.image];
    }
    if (isDocument(path, start)) {
      const options = { pages, askForPages: (next: string) => `pages="${next}"`, maxChars: context.maxChars, signal };
      const document = await readDocument(path, readResolved(path, MAX_DOCUMENT_BYTES), options);
      const page = await pageOf([withNewlines(document.text)], request, context);
      const samePages = pages && page.last < page.total ? `\n[That offset counts within pages="${pages}".]` : "";
      // The images come once, with the start of the text.
      return [text(presentPage(page) + samePages), ...(request.offset === 1 ? document.pageImages : [])];
    }
    if (size <= MAX_TEXT_BYTES) return [text(await readText(request, context))];

    const codec = await loadCodec(encodingOf(path, start, request.encoding));
    requireText(path, start, size, codec);
    if (size > MAX_STREAMED_BYTES) {
      throw new Error(`${path} is over ${formatSize(MAX_STREAMED_BYTES)}. Use exec with head, tail or grep.`);
    }
    const page = await pageOf(streamText(path, codec, signal), request, context, size > MAX_COUNTED_BYTES);
    return [text(presentPage(page))];
  }

  /** A page of a file that is small enough to be written back. Only that page counts as read. */
  async function readText(request: ReadRequest, context: ToolContext): Promise<string> {
    const { path } = request;
    const file = { conversation: laneOf(context.work), path, bytes: readResolved(path, MAX_TEXT_BYTES) };
    const codec = await loadCodec(encodingOf(path, file.bytes, request.encoding ?? knownEncoding(db, file)));
    const page = await pageOf([plainForm(decodeFile(path, file.bytes, codec))], request, context);
    const skill = context.skills.at(path);
    const holders = context.skills.offered.filter(({ folder }) => isWithin(path, folder));
    const shown =
      presentPage(page) + (skill ? explainPlaceholders(skill, page.text) : explainFixedPaths(holders, page.text));
    db.eventually(() => recordShown(db, { ...file, encoding: codec.name }, rangeOf(page)));
    const mayBeMisread = !codec.name.startsWith("utf-") && isUtf8(file.bytes) && !isAscii(file.bytes);
    return mayBeMisread ? `${shown}\n[Read as ${codec.name}. If it looks wrong, use encoding="utf-8".]` : shown;
  }

  /**
   * Shows a SKILL.md as it is on disk, so that it can be edited. An ordinary load shows only its filled-in
   * instructions.
   */
  async function readSkillSource(skill: Skill, path: string, context: ToolContext): Promise<string> {
    const bytes = readResolved(path, MAX_SKILL_BYTES);
    const file = { conversation: laneOf(context.work), path, bytes, encoding: unicodeEncodingOf(bytes) };
    const page = await firstPage(skill, decodeText(bytes, path), context.maxChars, secrets);
    const shown = await context.loadSkill(skill, "read_file", { source: page.text + howToGoOn(skill, page) });
    db.eventually(() => recordShown(db, file, rangeOf(page)));
    return shown;
  }

  return defineTool({
    name: "read_file",
    description:
      "Read a text, PDF, docx, xlsx, pptx or image file. Reading a SKILL.md loads the skill; with offset=1 you get its source, to edit.",
    parameters: {
      path: z.string(),
      offset: z.int().nonnegative().optional().describe("First line, from 1"),
      limit: z.int().positive().optional().describe("Number of lines"),
      encoding: z.string().optional().describe("Only if told that it is not UTF-8"),
      pages: z.coerce.string().optional().describe("PDF pages to see as images, e.g. 5-8"),
    },
    readOnly: true,
    async run({ path: given, offset = 0, limit = Infinity, encoding, pages }, context, signal) {
      const path = resolveToolPath(context, given, "read");
      try {
        // Some models always give an offset, so reading from the first line is a load too.
        const skill = offset > 1 ? undefined : context.skills.at(path);
        if (!skill || !isUsable(skill) || skill.userOnly) {
          return await read(
            { path, offset: offset || 1, limit, encoding: encoding || undefined, pages },
            context,
            signal,
          );
        }
        return [
          text(await (offset === 1 ? readSkillSource(skill, path, context) : context.loadSkill(skill, "read_file"))),
        ];
      } catch (error) {
        throw isMissing(error) ? noSuchFile(context.policy, given, path) : error;
      }
    },
  });
}

function rangeOf({ start, end, last, total }: TextPage): TextRange {
  return { start, end, nextLine: last < total ? last + 1 : undefined };
}

/** A large file's text a chunk at a time, without its byte order mark and with "\n" as the line end. */
async function* streamText(path: string, codec: Codec, signal: AbortSignal): AsyncGenerator<string> {
  const decoder = codec.decoder();
  const decode = (chunk?: Buffer): string => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      throw wrongEncoding(path, codec);
    }
  };
  const chunks: AsyncIterable<Buffer> = createReadStream(path, {
    fd: openFile(path).fd,
    highWaterMark: 2 ** 20,
    signal,
  });
  let normalize = plainForm;
  // A CR at the end of a chunk waits, for the next chunk may begin with its LF.
  let held = "";
  for await (const chunk of chunks) {
    const decoded = held + decode(chunk);
    held = decoded.endsWith("\r") ? "\r" : "";
    yield normalize(decoded.slice(0, decoded.length - held.length));
    normalize = withNewlines;
  }
  yield normalize(held + decode());
}
