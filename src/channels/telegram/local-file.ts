// A Bot API server that runs with --local serves no downloads. It names the place of a file on its own disk.
import { createReadStream } from "node:fs";
import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import { ChannelError } from "../../domain/channel.ts";
import { errorCode } from "../../lib/errors.ts";
import { readBody } from "../../lib/http/fetch.ts";

/** No error names the path, which holds the token. */
export async function readLocalFile(
  path: string,
  token: string,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Buffer> {
  const unreadable = (cause: string): ChannelError =>
    new ChannelError(
      "rejected",
      `The Bot API server runs with --local, and the file that it names cannot be read here (${cause}): let nanobot read that server's folder at the same path, or run the server without --local.`,
    );
  // The server keeps a bot's files in a folder named after the token, with ~ where the disk allows no colon.
  const botFolders = [token, token.replace(":", "~")];
  try {
    const real = await realpath(path);
    if (!real.split(sep).some((name) => botFolders.includes(name))) throw unreadable("it is outside the bot's folder");
    return await readBody(createReadStream(real, { signal }), maxBytes);
  } catch (error) {
    const code = errorCode(error);
    throw code ? unreadable(code) : error;
  }
}
