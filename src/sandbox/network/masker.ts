// Takes real keys out of what a server sends back to a command, and puts their stand-ins there.
import { Transform } from "node:stream";
import type { StandIn } from "../grants.ts";

/** The text's UTF-8 bytes, one in each character, which is how a request's texts are held. */
export const bytesOf = (text: string): string => Buffer.from(text).toString("latin1");

/** The text as it stands between the quotes of a JSON string. */
export const jsonText = (text: string): string => JSON.stringify(text).slice(1, -1);

/** A shorter value would be found inside ordinary words and numbers. */
const SHORTEST_MASKED = 7;

/** Replaces real keys with their stand-ins in what a server sends back. */
export class Masker {
  readonly #pairs: [real: string, standIn: string][] = [];

  get isEmpty(): boolean {
    return this.#pairs.length === 0;
  }

  add(real: string, standIn: string): void {
    if (real.length >= SHORTEST_MASKED && !this.#pairs.some(([known]) => known === real)) {
      this.#pairs.push([real, standIn]);
    }
  }

  /** Also as it is written in a URL, in JSON and in base64. */
  addKey({ value, standIn }: StandIn): void {
    const json = jsonText(value);
    for (const form of [value, encodeURIComponent(value), json, json.replaceAll("/", "\\/")]) {
      this.add(bytesOf(form), standIn);
    }
    if (value.length >= SHORTEST_MASKED) this.add(btoa(bytesOf(value)), btoa(standIn));
  }

  mask(text: string): string {
    return this.#pairs.reduce((result, [real, standIn]) => result.replaceAll(real, standIn), text);
  }

  /** For frames that state their own length, which must therefore stay the same. */
  blank(chunk: Buffer): Buffer {
    const blanked = (text: string, [real]: [string, string]): string => text.replaceAll(real, "*".repeat(real.length));
    return Buffer.from(this.#pairs.reduce(blanked, chunk.toString("latin1")), "latin1");
  }

  /** It holds back the end of a chunk only while that could be the start of a key. */
  stream(): Transform {
    let held: Buffer = Buffer.alloc(0);
    return new Transform({
      transform: (chunk: Buffer, _encoding, done) => {
        let bytes = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
        if (this.#pairs.some(([real]) => bytes.includes(real, 0, "latin1"))) {
          bytes = Buffer.from(this.mask(bytes.toString("latin1")), "latin1");
        }
        const cut = bytes.length - Math.max(0, ...this.#pairs.map(([real]) => overlap(bytes, real)));
        held = bytes.subarray(cut);
        done(null, cut > 0 ? bytes.subarray(0, cut) : undefined);
      },
      flush: (done) => done(null, held),
    });
  }
}

/** The length of the longest end of `bytes` with which `text` begins. */
function overlap(bytes: Buffer, text: string): number {
  const end = bytes.toString("latin1", Math.max(0, bytes.length - text.length + 1));
  let start = 0;
  while (!text.startsWith(end.slice(start))) start++;
  return end.length - start;
}
