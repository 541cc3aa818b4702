import type { Command } from "commander";
import type { TestOptions } from "../../skills/testing/command.ts";
import { configOf } from "../shared.ts";

export function defineTest(skills: Command): void {
  skills
    .command("test")
    .description("Run a skill's cases with the real model, or those of every skill that has some")
    .argument("[name]")
    .option("--runs <n>", "runs of each case (default: 1, or 3 with --against and --tune)")
    .option("--concurrency <n>", "runs at a time (default: 4)")
    .option("--against <version>", "compare with a version from `skills history`, or with `none`")
    .option("--generate", "have the model draft cases")
    .option("--tune", "look for a description that is chosen more reliably")
    .option("--yes", "approve what task cases ask for, or the tuned description")
    .option("--json", "print the results as JSON")
    .action(async (name: string | undefined, options: TestOptions, command: Command) => {
      const { runTests } = await import("../../skills/testing/command.ts");
      await runTests(configOf(command), name, options);
    });
}
