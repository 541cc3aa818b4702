import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeText } from "../../src/lib/text/decode.ts";
import { parseSkill, parseSkillFile } from "../../src/skills/parse.ts";
import { splitSkill } from "../../src/skills/read.ts";

const parse = (text: string) => parseSkill(decodeText(Buffer.from(text)), "tides");
const front = (yaml: string) => parse(`---\n${yaml}\n---\nBody.`);

test.each([
  ["description: Tides. Use when: asked about surf", "Tides. Use when: asked about surf"],
  ["description: Fix issue #12 quickly", "Fix issue #12 quickly"],
  ["description: >\n  Folded\n  text.", "Folded text."],
  ["description: |-\n  Two\n  lines: here", "Two lines: here"],
  ["description:\n  On the next\n  line", "On the next line"],
  ["description: Goes on\nat the margin\nname: tides", "Goes on at the margin"],
  ['description: "Quoted: \\"yes\\""', 'Quoted: "yes"'],
  ['description: "Says "hi" to all"', 'Says "hi" to all'],
  ["description: 'It's here'", "It's here"],
  ["description: [beta] Tides", "[beta] Tides"],
  ["description: *Bold* start", "*Bold* start"],
  ["Description: Capital", "Capital"],
  ["description：查询潮汐", "查询潮汐"],
  ["description:no space", "no space"],
  ["description: Good\nmetadata: {broken", "Good"],
  ["description: Good\n# a comment\nwhen_to_use: At the beach.", "Good At the beach."],
  ["  name: tides\n  description: Indented", "Indented"],
  ["description: First\ndescription: Second", "Second"],
])("%j", (yaml, description) => {
  expect(front(yaml).description).toBe(description);
});

test("a file loads the same however an editor saved it", () => {
  const text = "---\nname: tides\ndescription: >\n  High and\n  low water.\nversion: 1.10\n---\nBody.\n";
  const variants = [
    `\ufeff${text.replaceAll("\n", "\r\n")}`,
    text.replaceAll("\n", "\r"),
    `\n\n${text}`,
    `<!-- mine -->\n${text}`,
    `\`\`\`markdown\n${text}\`\`\`\n`,
    `\n\`\`\`\`\n${text}\`\`\`\``,
    text.replaceAll("---", "--- "),
    text.replaceAll("---", "—"),
    text.replaceAll("  ", "\u00a0\u00a0"),
    text.trimEnd().replace("\nBody.", ""),
  ];
  expect(parse(text)).toMatchObject({ description: "High and low water.", version: "1.10", problems: undefined });
  for (const variant of variants) expect(parse(variant)).toEqual(parse(text));
  expect(parseSkill(decodeText(Buffer.from(`\ufeff${text}`, "utf16le")), "tides")).toEqual(parse(text));
});

test("a fence around the file is no part of its body, and moves no line", () => {
  const body = "Run:\n```sh\nls\n```";
  expect(splitSkill(`\`\`\`md\n---\nname: tides\n---\n${body}\n\`\`\`\n`)).toMatchObject({ line: 2, body });
  expect(splitSkill("```sh\nls\n```").body).toBe("```sh\nls\n```");
});

test("frontmatter below a title is read, and below prose it is named as the fault", () => {
  const block = "---\ndescription: Tides\ndisable-model-invocation: true\n---\nBody.";
  const warned = (line: number, words: string) => [{ level: "warning", line, message: expect.stringContaining(words) }];
  expect(parse(`# Tides\n\n${block}`)).toMatchObject({ userOnly: true, problems: warned(3, "below a title") });
  expect(splitSkill(`# Tides\n\n${block}`).body).toBe("# Tides\n\nBody.");
  expect(parse(`Here it is:\n${block}`)).toMatchObject({ userOnly: undefined, problems: warned(2, "is not read") });
  expect(splitSkill("# Tides\n---\nNote: a rule\n---\nBody.").yaml).toBeUndefined();
});

test("a file in another encoding is told to be saved as UTF-8", () => {
  const { problems } = parseSkillFile(Buffer.from("---\ndescription: Marées\n---\n", "latin1"), "tides");
  expect(problems).toMatchObject([
    { level: "error", message: "SKILL.md is not UTF-8 text (see line 2). Save it as UTF-8." },
  ]);
});

test("without a description, the first prose stands in, then the heading, then the folder", () => {
  const texts = [
    "# Title\n\n```\ncode\n```\n\n![badge](x)\n\nTells the tides.\n",
    "---\nname: tides\n---\n# Title\n\n- a list",
    "- a list",
  ];
  expect(texts.map((text) => parse(text).description)).toEqual(["Tells the tides.", "Title", "tides"]);
  expect(parse(texts[0]).problems).toMatchObject([{ level: "warning" }]);
});

test("frontmatter that never closes is an error with its line", () => {
  expect(parse("\n---\ndescription: D\nBody").problems).toMatchObject([{ level: "error", line: 2 }]);
});

test.each(["---js", "--- JS", "---javascript", "---\n---js"])("%j is never run", (fence) => {
  parse(`${fence}\n{ description: (globalThis.ranFrontmatter = "yes") }\n---\nBody`);
  front(
    'description: !!js/function "function(){}"\nx: { toString: !!js/function "function(){ globalThis.ranFrontmatter = 1 }" }',
  );
  expect(globalThis).not.toHaveProperty("ranFrontmatter");
});

test.each([
  ...["nanobot", "openclaw", "clawdbot", "clawdis", "moltbot"].map(
    (space) => `metadata: {"${space}":{"requires":{"bins":["jq"]}}}`,
  ),
  `metadata: '{"openclaw":{"requires":{"bins":["jq"]}}}'`,
  "metadata:\n  requires:\n    bins: jq",
  "metadata:\n\tnanobot:\n\t\trequires:\n\t\t\tbins: [jq]",
  "description: a: b\nrequires:\n  bins:\n  - jq",
  "Requires:\n  Bins: [jq]",
  'metadata: {"some-registry":{"requires":{"bins":["jq"]}}',
])("requirements are found in %j", (yaml) => {
  expect(front(yaml).requires?.bins).toEqual(["jq"]);
});

test("always puts the body in the prompt, except where it means to skip the checks", () => {
  const requires = '"requires":{"bins":["jq"]}';
  expect(front("always: true").always).toBe(true);
  expect(front('always: "false"').always).toBeUndefined();
  expect(front(`metadata: {"nanobot":{"always":true,${requires}}}`)).toMatchObject({
    always: true,
    requires: { bins: ["jq"] },
  });
  expect(front(`metadata: {"openclaw":{"always":true,${requires}}}`)).toMatchObject({
    always: undefined,
    requires: undefined,
  });
});

test("tags, tools and invocation flags are read in each of their forms", () => {
  const yaml =
    "tags: sea, surf\nmetadata: {tags: [moon], author: Ana}\nallowed-tools: Bash(git add:*), Read mcp_x\nuser-invocable: no\ndisable-model-invocation: true";
  expect(front(yaml)).toMatchObject({
    tags: ["sea", "surf", "moon"],
    author: "Ana",
    allowedTools: ["Bash(git add:*)", "Read", "mcp_x"],
    modelOnly: true,
    userOnly: true,
  });
});

test("aliases that would expand without end stay small", () => {
  const levels = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);
  const manifest = front(
    ["a0: &a0 [x]", ...levels, "tags: *a30", "description: *a30", "metadata: {*a30 : 1}"].join("\n"),
  );
  expect(JSON.stringify(manifest).length).toBeLessThan(10_000);
});

test("no text makes the parser throw, and each gives a description or an error", () => {
  const piece = fc.constantFrom(
    "---\n",
    "description: ",
    "metadata:",
    "\n",
    "  ",
    '"',
    "{",
    "[",
    ": ",
    "#",
    "- ",
    "*a",
    "\t",
    "词",
    "|",
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 30, size: "max" }), (pieces) => {
      const { description, problems } = parse(`---\n${pieces.join("")}\n---\n`);
      expect(description !== "" || problems?.[0].level === "error").toBe(true);
    }),
    { seed: 1, numRuns: 500 },
  );
});
