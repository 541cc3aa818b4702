import { expect, test } from "vitest";
import { missingServers } from "../../../src/domain/mcp-names.ts";

test.each([
  "mcp_github_list_issues",
  "mcp_github",
  "mcp__github__list_issues",
  "mcp__github",
  "mcp_github_*",
  "mcp__github__*",
  "mcp_github*",
])("%s needs the server github", (entry) => {
  expect(missingServers([entry, entry], ["git"])).toEqual(["github"]);
  expect(missingServers([entry], ["git", "GitHub"])).toEqual([]);
});

test("a server's name may hold punctuation", () => {
  expect(missingServers(["mcp_my_files_read", "mcp_my-files_read"], ["my-files"])).toEqual([]);
  expect(missingServers(["mcp__my_files__read"], ["my"])).toEqual(["my_files"]);
});

test("ordinary entries name no server", () => {
  expect(missingServers(["Bash(git:*)", "Read", "exec", "mcp", "mcp_*", "mcp__*", "mcporter", "*"], [])).toEqual([]);
});
