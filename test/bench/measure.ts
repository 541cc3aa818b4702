// Scenarios, the rows that they give, and how a time is taken.
import { spawn } from "node:child_process";
import { once } from "node:events";

export interface Options {
  command?: string[];
  runs: number;
}

export interface Row {
  name: string;
  value?: number;
  unit?: "ms" | "MB" | "KB" | "";
  /** For a time: the median of the `node -e 0` runs between its samples. */
  nodeMs?: number;
  peakMb?: number;
  target?: string;
  met?: boolean;
  note?: string;
  /** A row that failed has no value. */
  failed?: string;
}

export interface Scenario {
  /** What `--only` takes. */
  id: string;
  /** It knows our store or our commands, so `--command` leaves it out. */
  oursOnly?: boolean;
  run(options: Options): Promise<Row[]>;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

async function bareNode(): Promise<number> {
  const began = performance.now();
  await once(spawn(process.execPath, ["-e", "0"], { env: {} }), "close");
  return performance.now() - began;
}

/** Medians of several things, each giving its own time, in turns with `node -e 0` so that all see the same machine. */
export async function timeEach(runs: number, samplers: (() => Promise<number>)[]) {
  const bare: number[] = [];
  const samples = samplers.map((): number[] => []);
  // What can be timed only once still needs a steady N.
  while (bare.length + runs < 3) bare.push(await bareNode());
  for (let run = 0; run < runs; run++) {
    bare.push(await bareNode());
    for (const [index, sample] of samplers.entries()) samples[index]!.push(await sample());
  }
  return samples.map((own) => ({ value: median(own), unit: "ms" as const, nodeMs: median(bare) }));
}

export async function time(name: string, runs: number, sample: () => Promise<number>, maxN?: number): Promise<Row> {
  const [taken] = await timeEach(runs, [sample]);
  const verdict = maxN && { target: `${maxN} N`, met: taken!.value <= maxN * taken!.nodeMs };
  return { name, ...taken, ...verdict };
}

export function atMost(name: string, value: number, limit: number, unit: Row["unit"] = "", note?: string): Row {
  return { name, value, unit, target: `${limit} ${unit}`.trim(), met: value <= limit, note };
}

export function failure(name: string, error: unknown): Row {
  return { name, failed: (error instanceof Error ? error.message : String(error)).split("\n")[0] };
}

export const count = (value: number): string => value.toLocaleString("en");
