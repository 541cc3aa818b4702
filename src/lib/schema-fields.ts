// Kinds of value that settings are made of, as zod schemas.
import * as z from "zod";
import { parseProxy, PROXY_FORM } from "./http/proxy.ts";

/** A number that may also arrive as text, from `${VAR}` or from quotes typed round it. */
export function numeric(schema: z.ZodNumber): z.ZodType<number> {
  return z.preprocess(
    (value) => (typeof value === "string" && /^\s*[\d.]+\s*$/.test(value) ? Number(value) : value),
    schema,
  );
}

export const url = z.url({ protocol: /^https?$/, error: "must be an http:// or https:// address" });

export const proxy = z.string().refine((text) => parseProxy(text) !== undefined, PROXY_FORM);

const IN_QUOTES = "must be an id or a user name, in quotes";

/** An id, as text. A number is refused if it is so long that JSON has rounded it to somebody else's id. */
export const idText = z.union([z.string(), z.int(IN_QUOTES)], IN_QUOTES).transform((value) => String(value).trim());
