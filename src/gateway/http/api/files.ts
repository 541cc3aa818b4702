// The images and files of one request. They stay in memory, and its work holds only their names.
import { commandFor, type Config } from "../../../config/config.ts";
import type { Attachment } from "../../../domain/channel.ts";
import { withDeadline } from "../../../lib/deadline.ts";
import { describeError } from "../../../lib/errors.ts";
import { fingerprint } from "../../../lib/text/fingerprint.ts";
import { addressRuleFor } from "../../../sandbox/network/own-ports.ts";
import { isImage } from "../../../tools/documents/documents.ts";
import type { WebAccess } from "../../../tools/web/download.ts";
import { ApiError } from "./errors.ts";

const DOWNLOAD_SECONDS = 30;
/** The most images and files in a request, with those of its earlier messages. */
const MAX_FILES = 1000;
const DATA_URL = /^data:(?:\w+\/(?<subtype>\w+))?[^,]{0,200};base64,/i;

export class RequestFiles {
  /** By an attachment's `source`, which is the same for the same content in every request. */
  readonly #files = new Map<string, { content: Buffer | URL; param: string }>();
  count = 0;

  /** `param` says where in the request it is. */
  addImage(url: string, param: string): Attachment {
    const data = DATA_URL.exec(url);
    if (data) return this.#add("photo", `image.${data.groups?.subtype ?? "png"}`, decode(url, param), param);
    const address = URL.parse(url);
    if (address && /^https?:$/.test(address.protocol)) {
      return this.#add("photo", /[^/]+\.\w+$/.exec(address.pathname.slice(-80))?.[0] ?? "image", address, param);
    }
    throw new ApiError(400, "invalid_image_url", "An image is a base64 data URL, or an http(s) address.", param);
  }

  addFile(name: string, data: string, param: string): Attachment {
    return this.#add("file", name, decode(data, param), param);
  }

  addAudio(format: string, data: string, param: string): Attachment {
    return this.#add("voice", `audio.${format}`, decode(data, param), param);
  }

  #add(kind: Attachment["kind"], name: string, content: Buffer | URL, param: string): Attachment {
    if (++this.count > MAX_FILES) {
      throw new ApiError(400, "invalid_value", `A request has at most ${MAX_FILES} images and files.`, param);
    }
    const source = fingerprint(content instanceof URL ? content.href : content);
    this.#files.set(source, { content, param });
    return { kind, name, source };
  }

  /** An address is fetched once, and by the rules of `web_fetch`: it may not lead to a private network. */
  async read(config: Config, { source }: Attachment, signal: AbortSignal): Promise<Buffer> {
    const file = this.#files.get(source);
    if (!file) throw new Error("it is not in the request");
    const { content } = file;
    if (!(content instanceof URL)) return content;
    if (!config.tools.web.enable) throw new Error("the web tools are off, so send it as a data URL");
    const { download } = await import("../../../tools/web/download.ts");
    const access: WebAccess = { rule: addressRuleFor(config), proxy: config.tools.web.proxy };
    const { status, bytes } = await withDeadline(DOWNLOAD_SECONDS, signal, (limited) =>
      download(content, access, limited),
    );
    if (status !== 200) throw new Error(`its server answered with ${status}`);
    return (file.content = bytes);
  }

  /** Refuses the request if it has audio, and there is no service to turn that into text. */
  requireTranscription(config: Config, attachments: Attachment[]): void {
    const audio = attachments.find(({ kind }) => kind === "voice");
    if (!audio || config.transcription.provider) return;
    const fix = commandFor(config, "config set transcription.provider openai");
    const message = `Audio cannot be used while transcription is off. The owner can turn it on with: ${fix}`;
    throw new ApiError(400, "audio_not_supported", message, this.#files.get(audio.source)?.param);
  }

  /** Refuses the request if one of these images cannot be had, or is no image. */
  async requireImages(config: Config, attachments: Attachment[], signal: AbortSignal): Promise<void> {
    for (const image of attachments.filter(({ kind }) => kind === "photo")) {
      const param = this.#files.get(image.source)?.param;
      const bytes = await this.read(config, image, signal).catch((error: unknown) => {
        throw new ApiError(400, "invalid_image_url", `The image could not be fetched: ${describeError(error)}`, param);
      });
      if (!isImage(bytes)) throw new ApiError(400, "invalid_image", "This is not an image of a known format.", param);
    }
  }
}

function decode(data: string, param: string): Buffer {
  const base64 = data.replace(DATA_URL, "");
  if (base64 && !/[^\w+/=\s-]/.test(base64)) return Buffer.from(base64, "base64");
  throw new ApiError(400, "invalid_base64", "The data is not base64.", param);
}
