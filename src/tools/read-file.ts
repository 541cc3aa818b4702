import { createReadStream, readSync } from "node:fs";
import * as z from "zod";
import { text, type Content } from "../agent/messages.ts";
import { laneOf } from "../chat/work.ts";
import type { Secrets } from "../config/secrets.ts";
import { documentText, imageProblem, imageType, isDocument } from "../documents/documents.ts";
import { isMissing } from "../errors.ts";
import { formatSize, openFile, readResolved, resolvePath, withFile } from "../sandbox/files.ts";
import { isUsable } from "../skills/library.ts";
import { readSkillText } from "../skills/read.ts";
import type { Database } from "../store/database.ts";
import { recordReading } from "../store/readings.ts";
import { decodeText } from "../text/decode.ts";
import { defineTool, type Scope, type ToolDefinition } from "./define.ts";
import { cutPage, presentPage } from "./paging.ts";

/** A text file up to this size is read whole, and can be edited. A larger one is streamed. */
export const MAX_TEXT_BYTES: number = 8 * 2 ** 20;
const MAX_STREAMED_BYTES = 4 * 2 ** 30;
const MAX_SECRET_BYTES = 16_384;
const MAX_DOCUMENT_BYTES = 50 * 2 ** 20;

export function readFileTool(db: Database, secrets: Secrets): ToolDefinition {
  async function read(
    path: string,
    offset: number,
    limit: number,
    scope: Scope,
    signal: AbortSignal,
  ): Promise<Content> {
    const head = Buffer.alloc(4096);
    const { size, start } = withFile(path, (file) => ({
      size: file.size,
      start: head.subarray(0, readSync(file.fd, head)),
    }));
    const page = async (chunks: AsyncIterable<Buffer> | Buffer[]): Promise<Content> =>
      text(presentPage(await cutPage(masked(chunks, secrets), { offset, limit, maxBytes: scope.maxChars - 200 })));

    const mediaType = imageType(start);
    if (mediaType) {
      const bytes = readResolved(path, MAX_DOCUMENT_BYTES);
      const problem = imageProblem(bytes);
      if (problem) throw new Error(`The image cannot be shown: ${problem}`);
      return { type: "image", mediaType, base64: bytes.toString("base64") };
    }
    if (isDocument(path, start)) {
      return page([Buffer.from(await documentText(path, readResolved(path, MAX_DOCUMENT_BYTES), signal))]);
    }
    if (decodeText(start).includes("\0")) {
      throw new Error(`${path} is not text (${formatSize(size)}). Use exec to look into it.`);
    }
    if (size > MAX_STREAMED_BYTES) {
      throw new Error(`${path} is over ${formatSize(MAX_STREAMED_BYTES)}. Use exec with head, tail or grep.`);
    }
    if (size > MAX_TEXT_BYTES) {
      return page(createReadStream(path, { fd: openFile(path).fd, highWaterMark: 2 ** 20, signal }));
    }

    const content = decodeText(readResolved(path, MAX_TEXT_BYTES));
    recordReading(db, laneOf(scope.work), path, content);
    return page([Buffer.from(content)]);
  }

  return defineTool({
    name: "read_file",
    description:
      "Read a text, PDF, docx, xlsx or image file. Reading a SKILL.md loads the skill; with offset=1 you get its source, to edit.",
    parameters: {
      path: z.string(),
      offset: z.int().nonnegative().optional().describe("First line, from 1"),
      limit: z.int().positive().optional().describe("Number of lines"),
    },
    readOnly: true,
    async run({ path: given, offset = 0, limit = Infinity }, scope, signal) {
      const path = resolvePath(scope.policy, given, "read");
      try {
        // Some models always give an offset, so reading from the first line is a load too.
        const skill = offset > 1 ? undefined : scope.skills.at(path);
        if (!skill || !isUsable(skill) || skill.userOnly) return [await read(path, offset || 1, limit, scope, signal)];
        const source = readSkillText(path);
        recordReading(db, laneOf(scope.work), path, source);
        return [text(await scope.loadSkill(skill, "read_file", offset === 1 ? { source } : {}))];
      } catch (error) {
        throw isMissing(error) ? new Error(`There is no file ${given}.`) : error;
      }
    },
  });
}

/** Masks before pages are cut, or a cut could split a secret. The end of each chunk waits for the next. */
async function* masked(chunks: AsyncIterable<Buffer> | Buffer[], secrets: Secrets): AsyncGenerator<Buffer> {
  let held: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes = secrets.maskBytes(Buffer.concat([held, chunk]));
    held = bytes.subarray(-MAX_SECRET_BYTES);
    yield bytes.subarray(0, bytes.length - held.length);
  }
  yield held;
}
