import { readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [
    {
      // Prompts are Markdown files that the source imports as text, as in the bundle.
      name: "markdown-as-text",
      load: (id) => (id.endsWith(".md") ? `export default ${JSON.stringify(readFileSync(id, "utf8"))}` : undefined),
    },
  ],
  test: {
    include: ["test/**/*.test.ts"],
    // Tests wait for events. This only ends one that waits for an event that never comes.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
