import { readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [
    {
      // The source imports prompts, migrations and a Perl script as text, as the bundler does.
      name: "files-as-text",
      load: (id) =>
        /\.(md|sql|pl)$/.test(id) ? `export default ${JSON.stringify(readFileSync(id, "utf8"))}` : undefined,
    },
  ],
  test: {
    include: ["test/**/*.test.ts"],
    // On two cores vitest would use one, and most of these tests are waiting for another process.
    maxWorkers: "100%",
    // Tests wait for events. This only ends one that waits for an event that never comes.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
