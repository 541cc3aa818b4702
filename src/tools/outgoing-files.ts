// Files for the chat: those that the `message` tool is given, and those that a reply names by MEDIA:path or ![](path).
import { basename } from "node:path";
import { unescape } from "node:querystring";
import { fenceAfter, type OpenFence } from "../channels/markdown/streaming.ts";
import type { Secrets } from "../config/secrets.ts";
import { isTerminal } from "../domain/channel.ts";
import type { Reply } from "../domain/work.ts";
import { describeError, isMissing } from "../lib/errors.ts";
import { codeSpan } from "../lib/text/backticks.ts";
import { unicodeEncodingOf } from "../lib/text/decode.ts";
import { decodeExactly, unicodeCodec } from "../lib/text/encodings.ts";
import { readResolved } from "../sandbox/files.ts";
import type { ToolContext } from "./define.ts";
import { resolveToolPath } from "./paths.ts";

export const MAX_FILES = 10;

type SendContext = Pick<ToolContext, "policy" | "work" | "maxUploadBytes">;

/** The reply that sends a file, if the turn may read it. Its text is the file's real path. */
export function fileReply(context: SendContext, secrets: Secrets, given: string): Reply {
  const path = resolveToolPath(context, given, "read");
  const bytes = maskedFile(readResolved(path, context.maxUploadBytes), secrets);
  return { kind: "message", text: path, file: { name: basename(path), bytes } };
}

/** A text file is masked in whatever encoding it has. A binary file stays as it is, since a change would damage it. */
function maskedFile(bytes: Buffer, secrets: Secrets): Buffer {
  const codec = unicodeCodec(unicodeEncodingOf(bytes));
  const text = decodeExactly(codec, bytes);
  if (text !== undefined) return codec.encode(secrets.mask(text));
  // The older encodings write a key's ASCII characters as UTF-8 does.
  return bytes.includes(0) ? bytes : secrets.maskBytes(bytes);
}

const CODE = /(?<code>`[^`]*`)/;
const IMAGE =
  /!\[(?<alt>[^[\]]{0,300})\]\((?:<(?<angled>[^<>]{1,500})>|(?<bare>(?:[^()"]|\([^()]{0,50}\)){1,500}?))(?: "[^"]{0,300}")?\)/;
/** A path with spaces is in quotes, or else is the rest of the line and ends in an extension. */
const MEDIA =
  /(?:\*\*)?(?<![\w-])MEDIA:(?:\*\*)? ?(?:(?<quote>["'`])(?<quoted>[^"'`]{1,500})\k<quote>|(?<word>[^\s*]{1,500}\.\w{1,8}(?:\?\S{1,500})?)(?![\w/]|\.\w)|(?<spaced>[~/.][^*]{1,500}?\.\w{1,8})(?=\s*$)|(?<plain>[~/]\S{1,500}))(?:\*\*)?/;
const MARKER = new RegExp(`${CODE.source}|${IMAGE.source}|${MEDIA.source}`, "g");
const ADDRESS = /^([a-z][a-z\d+.-]*:|\/\/)/i;

export function mayNameFiles(text: string): boolean {
  return text.includes("MEDIA:") || text.includes("![");
}

/**
 * Takes the files that a text names out of it. `replies` are those files, and a notice for each that cannot be sent,
 * whose marker then stays. Markers in code are only talked about. Real paths in `alreadySent` are not sent again.
 */
export function takeNamedFiles(
  context: SendContext,
  secrets: Secrets,
  text: string,
  alreadySent: string[] = [],
): { text: string; replies: Reply[] } {
  if (!mayNameFiles(text) || context.maxUploadBytes === 0) return { text, replies: [] };
  const [files, problems] = [new Map<string, Reply>(), new Map<string, string>()];

  function take(given: string): boolean {
    try {
      const path = resolveToolPath(context, given, "read");
      if (files.has(path) || alreadySent.includes(path)) return true;
      if (files.size === MAX_FILES) throw new Error(`One reply can carry ${MAX_FILES} files. Ask for the rest.`);
      files.set(path, fileReply(context, secrets, given));
      return true;
    } catch (error) {
      const reason = isMissing(error) ? "There is no such file." : describeError(error);
      if (problems.size < MAX_FILES) problems.set(given, `${codeSpan(given)} was not sent. ${reason}`);
      return false;
    }
  }

  let fence: OpenFence | undefined;
  const lines = text.split("\n").flatMap((line) => {
    const wasInCode = fence !== undefined;
    fence = fenceAfter(line, fence);
    if (wasInCode || fence) return line;
    const rest = withoutMarkers(line, take);
    return rest !== line && /^[\s*>.-]*$/.test(rest) ? [] : rest;
  });
  const notice: Reply[] =
    problems.size > 0 ? [{ kind: "notice", text: secrets.mask([...problems.values()].join("\n")) }] : [];
  // A terminal has shown the text already, and there a path is what the user wants.
  const kept = isTerminal(context.work.origin.address) ? text : lines.join("\n").trim();
  return { text: kept, replies: [...files.values(), ...notice] };
}

/** A marker whose file `take` accepts gives way to its caption, or within a sentence to the file's name. */
function withoutMarkers(line: string, take: (path: string) => boolean): string {
  const isOnlyMarkers = /^[\s*>.-]*$/.test(line.replace(MARKER, ""));
  let [result, end] = ["", 0];
  for (const { 0: marker, index, groups = {} } of line.matchAll(MARKER)) {
    const { alt, angled, bare, quoted, word, spaced, plain } = groups;
    const linked = (angled ?? bare)?.trim();
    const written = linked ?? quoted ?? word ?? spaced ?? plain;
    if (!written) continue;
    const local = written.replace(/^(file:\/\/|sandbox:)/i, "");
    const path = linked || local !== written ? unescape(local) : local;
    // "SOCIAL MEDIA: example.com" names no file.
    const isProse = !isOnlyMarkers && word && / /.test(marker) && !word.includes("/");
    if (isProse || ADDRESS.test(path) || !take(path)) continue;
    result += line.slice(end, index) + (isOnlyMarkers ? "" : alt || codeSpan(basename(path)));
    end = index + marker.length;
  }
  return result + line.slice(end);
}
