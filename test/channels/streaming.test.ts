import { expect, test } from "vitest";
import { advance, IDLE } from "../../src/assistant/turn/progress.ts";
import { splitReply } from "../../src/channels/markdown/split.ts";
import { TELEGRAM_HTML } from "../../src/channels/telegram/html.ts";
import { splitBlocks } from "../../src/cli/terminal/blocks.ts";
import type { Secrets } from "../../src/config/secrets.ts";

const deltasOf = (text: string) => text.match(/[^]{1,101}/g)!;
const CODE = `\`\`\`py\n${"x = a*b + c  # **not bold**\n".repeat(4000)}end`;

test.each([
  ["paragraphs", `${"Some words.\n\n".repeat(9000)}end`],
  ["one line", `${"👍".repeat(50_000)}end`],
  ["a table", `| a | b |\n|--|--|\n${"| 1 | 2 |\n".repeat(10_000)}end`],
  ["code", CODE],
])("a preview of %s works on a bounded end of the reply", (_, reply) => {
  const blocks = splitBlocks(true);
  let [activity, longest] = [IDLE, 0];
  for (const delta of deltasOf(reply)) {
    activity = advance(activity, { type: "text", delta }, {} as Secrets);
    blocks.add(delta);
    longest = Math.max(longest, activity.text.length, blocks.preview().text.length);
  }
  expect(longest).toBeLessThanOrEqual(8192);
  expect(activity.text.endsWith(reply.slice(-4000))).toBe(true);
  expect(activity.text.isWellFormed()).toBe(true);
  expect(blocks.preview().text).toMatch(/end$/);
});

test("the end of a long code block is still shown as code", () => {
  const { text } = deltasOf(CODE).reduce((now, delta) => advance(now, { type: "text", delta }, {} as Secrets), IDLE);
  expect(splitReply(text, TELEGRAM_HTML).at(-1)!.formatted).toMatch(/^<pre>[^<]*end<\/pre>$/);
});
