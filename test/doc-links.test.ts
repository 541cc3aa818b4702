// The manual's links lead somewhere, and the README leads to every page.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { marked, type Token } from "marked";
import { expect, test } from "vitest";

const manual = readdirSync("docs")
  .filter((name) => name.endsWith(".md"))
  .map((name) => join("docs", name));

function tokensOf(page: string): Token[] {
  const tokens: Token[] = [];
  void marked.walkTokens(marked.lexer(readFileSync(page, "utf8")), (token) => void tokens.push(token));
  return tokens;
}

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page: string): string[] {
  return tokensOf(page)
    .filter((token) => token.type === "heading")
    .map(({ text }) =>
      text
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, "")
        .replaceAll(" ", "-"),
    );
}

/** A page's relative links and images, with each target's path from the top of the repository. */
function linksOf(page: string) {
  return tokensOf(page)
    .filter((token) => token.type === "link" || token.type === "image")
    .filter(({ href }) => !/^[a-z]+:/.test(href))
    .map(({ href }) => {
      const [path, anchor] = href.split("#");
      return { href, anchor, target: path ? join(dirname(page), path) : page };
    });
}

test.each(["README.md", "CHANGELOG.md", "CONTRIBUTING.md", ...manual])("every link in %s resolves", (page) => {
  const broken = linksOf(page).filter(
    ({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(broken.map(({ href }) => href)).toEqual([]);
});

test("the README links to every page of the manual", () => {
  const linked = linksOf("README.md").map(({ target }) => target);
  expect(manual.filter((page) => !linked.includes(page))).toEqual([]);
});
