// Part of the build: gives the built-in skill `manual` the docs as its references, which every chat may read.
import { copyFileSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";

const REFERENCES = "builtin-skills/manual/references";

const pages = readdirSync("docs").filter((page) => page.endsWith(".md") && page !== "architecture.md");
mkdirSync(REFERENCES, { recursive: true });
for (const page of readdirSync(REFERENCES)) if (!pages.includes(page)) rmSync(join(REFERENCES, page));
for (const page of pages) copyFileSync(join("docs", page), join(REFERENCES, page));
