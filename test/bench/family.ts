// A family is a set of steps that are timed on a small input, a large one, and one ten times as large.
import assert from "node:assert/strict";
import { matches } from "../fakes/until.ts";
import { count, failure, type Row, type Scenario, time } from "./measure.ts";
import { withPeak } from "./processes.ts";
import { type Rig, type RigOptions, withRig } from "./rig.ts";

const MAX_RUNS = 3;
/** Ten times the input may take this many times as long. */
const MAX_GROWTH = 12;

export type Step = (() => Promise<{ ms: number; peakMb: number }>) & { once?: true };

export interface Family {
  id: string;
  sizes: number[];
  unit: string;
  options?: (size: number) => RigOptions;
  /** Makes the input, and returns what to time on it, in order. */
  prepare(rig: Rig, size: number): Record<string, Step> | Promise<Record<string, Step>>;
}

/** For what is cold, or changes its input. */
export const once = (step: Step): Step => Object.assign(step, { once: true as const });

/** A time counts only if the output shows that the job was done. */
export function cli({ start }: Rig, args: string[], expected: string | RegExp = /\S/): Step {
  return async () => {
    const program = start(...args);
    const taken = await withPeak(program.pid, program.succeeds());
    assert(
      matches(program.stdout, expected),
      `${String(expected)} is not in ${JSON.stringify(program.stdout.slice(-150))}`,
    );
    return taken;
  };
}

async function measure(name: string, step: Step, runs: number): Promise<Row> {
  let peakMb = 0;
  const row = await time(name, step.once ? 1 : Math.min(runs, MAX_RUNS), async () => {
    const taken = await step();
    peakMb = Math.max(peakMb, taken.peakMb);
    return taken.ms;
  });
  return { ...row, peakMb };
}

function judged(rows: Row[]): Row[] {
  const [, large, tenfold] = rows;
  if (!large?.value || !tenfold?.value) return rows;
  const growth = tenfold.value / large.value;
  const note = `${growth.toFixed(1)}× the row above`;
  return rows.with(2, { ...tenfold, target: `${MAX_GROWTH}×`, met: growth <= MAX_GROWTH, note });
}

export const scenarioOf = ({ id, sizes, unit, options, prepare }: Family): Scenario => ({
  id: `wide-${id}`,
  oursOnly: true,
  async run({ runs }) {
    const rows = new Map<string, Row[]>();
    for (const size of sizes) {
      await withRig(options?.(size) ?? {}, async (rig) => {
        for (const [title, step] of Object.entries(await prepare(rig, size))) {
          const name = unit ? `${title}: ${count(size)} ${unit}` : title;
          console.error(`  ${name}`);
          const row = await measure(name, step, runs).catch((error: unknown) => failure(name, error));
          rows.set(title, [...(rows.get(title) ?? []), row]);
        }
      });
    }
    return [...rows.values()].flatMap(judged);
  },
});
