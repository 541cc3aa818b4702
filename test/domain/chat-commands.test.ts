import { expect, test } from "vitest";
import { withoutSecret } from "../../src/domain/chat-commands.ts";

test.each([
  ["!secret k-1", "/secret …"],
  ["Anna: Hi\nAnna: !secret shop KEY k-1\nBob: Oh", "Anna: Hi\nAnna: /secret …\nBob: Oh"],
  ["Subject: Re: /secret shop KEY=k-1\n\nHi", "Subject: Re: /secret …\n\nHi"],
  ["See\n> /secret shop KEY\n> k-1\n> Anna", "See\n> /secret …\n> Anna"],
])("a /secret that is quoted as %j loses its key", (text, kept) => expect(withoutSecret(text)).toBe(kept));

test.each(["mountPath: /secret # read only\nname: a", "Is /secret shop KEY safe?", "Try\n/secret remove shop KEY"])(
  "%j holds no key, and stays",
  (text) => expect(withoutSecret(text)).toBe(text),
);
