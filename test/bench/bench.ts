// `npm run bench`: drives the built bin from outside, against the fakes, and prints one table.
import { availableParallelism } from "node:os";
import { Command, InvalidArgumentError } from "commander";
import { CALLERS } from "./callers.ts";
import { ALL_KINDS, chaosScenario, type Kind } from "./chaos.ts";
import { CONSOLE } from "./console.ts";
import { GATEWAY } from "./gateway.ts";
import { failure, median, type Row } from "./measure.ts";
import { ONE_SHOT } from "./one-shot.ts";
import { closeRigs } from "./rig.ts";
import { soakScenario } from "./soak.ts";
import { table } from "./table.ts";
import { WIDE } from "./wide.ts";

const SHORT_SOAK = 1000;

const from = (least: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
};

const program = new Command("npm run bench --").description("Measure the built bin. Run `npm run build` first.");
const option = (flags: string, help: string) => program.createOption(flags, help);
program
  .option("--only <names...>", "only these scenarios")
  .option("--runs <count>", "samples for each median", from(1), 7)
  .option("--wide", "add every other command and tool, at three sizes")
  .addOption(option("--chaos [faults]", "add a run of kills and passing faults").preset("1000").argParser(from(1)))
  .addOption(option("--faults <kinds...>", "only these kinds of fault in the chaos run").choices(ALL_KINDS))
  .option("--seed <number>", "the seed of the chaos run", from(1), 1)
  .addOption(option("--soak [turns]", "lengthen the soak").default(SHORT_SOAK).preset("10000").argParser(from(400)))
  .option(
    "--command <line>",
    "another nanobot-compatible program: it must obey apiBase and apiRoot, and paths are absolute",
  )
  .option("--json", "print the rows as JSON")
  .parse();
const flags = program.opts<{
  only?: string[];
  runs: number;
  wide?: true;
  chaos?: number;
  faults?: Kind[];
  seed: number;
  soak: number;
  command?: string;
  json?: true;
}>();

const standard = [...ONE_SHOT, ...GATEWAY, CONSOLE, CALLERS, soakScenario(flags.soak)];
const chaos = chaosScenario(flags.chaos ?? 1000, flags.seed, flags.faults ?? ALL_KINDS);
const known = [...standard, ...WIDE, chaos].filter(({ oursOnly }) => !(oursOnly && flags.command));
const asked =
  flags.only ?? [...standard, ...(flags.wide ? WIDE : []), ...(flags.chaos ? [chaos] : [])].map(({ id }) => id);
const unknown = flags.only?.find((name) => !known.some(({ id }) => id === name));
if (unknown) {
  program.error(`There is no scenario ${unknown}. Choose from: ${known.map(({ id }) => id).join(", ")}`, {
    exitCode: 2,
  });
}

process.once("SIGINT", () => void closeRigs().finally(() => process.exit(130)));

// `exec` leaves no shell in the process tree.
const command = flags.command ? ["/bin/sh", "-c", `exec ${flags.command} "$@"`, "nanobot"] : undefined;
const rows: Row[] = [];
for (const { id, run } of known.filter((scenario) => asked.includes(scenario.id))) {
  console.error(`Measuring ${id}`);
  rows.push(...(await run({ command, runs: flags.runs }).catch((error: unknown) => [failure(id, error)])));
}

if (flags.json) console.log(JSON.stringify(rows, null, 2));
else {
  const bare = rows.flatMap(({ nodeMs }) => nodeMs ?? []);
  console.log(
    `\n${table(rows)}\n\nNode ${process.version} on ${availableParallelism()} cores, against loopback fakes.`,
  );
  if (bare.length) {
    console.log(`N is \`node -e 0\`, run between each row's samples: about ${Math.round(median(bare))} ms.`);
  }
}
// A missed target is a finding. Only a scenario that could not be measured fails the run.
process.exitCode = rows.some(({ failed }) => failed !== undefined) ? 1 : 0;
