// Looks for a better description, and accepts it only when it wins on cases that its writer never saw.
import * as z from "zod";
import type { Skill } from "../../../domain/skill.ts";
import { UsageError } from "../../../lib/errors.ts";
import { oneLine } from "../../../lib/text/clip.ts";
import { fingerprint } from "../../../lib/text/fingerprint.ts";
import { readResolved } from "../../../sandbox/files.ts";
import { readTriggerCases, type TriggerCase } from "../../../skills/examples.ts";
import { MAX_SKILL_BYTES } from "../../../skills/read.ts";
import { someText } from "../../../skills/test-cases.ts";
import { writeInSkill } from "../../../skills/test-files.ts";
import { askForJson, skillWithNeighbours } from "./ask.ts";
import type { Bench } from "./bench.ts";
import { withDescription } from "./description.ts";
import { compare, type Difference } from "./scores.ts";
import { readSetting } from "./setting.ts";
import { currentSide, proposedSide, type Side } from "./sides.ts";
import { runCases, whyNoTriggers } from "./suite.ts";
import { sideResult, type SideResult } from "./test.ts";
import system from "./tune.md";

const ROUNDS = 3;
const HELD_OUT = 0.4;
const MIN_OF_EACH = 2;

const schema = z.object({ description: someText.max(1024).transform(oneLine) });

export interface Attempt {
  description: string;
  shown: SideResult;
  heldOut: SideResult;
}

export interface Tuning {
  skill: string;
  current: Attempt;
  /** Absent when every case passes as it is. */
  proposed?: Attempt;
  /** On the held-out cases. */
  difference?: Difference;
  /** Present when the proposal has won. */
  write?: () => void;
}

export async function tuneSkill(bench: Bench, skill: Skill, runs: number): Promise<Tuning> {
  const side = currentSide(bench, skill);
  const pointless = whyNoTriggers(bench, side);
  if (pointless) throw new UsageError(`There is nothing to tune: ${pointless}.`);
  const { shown, heldOut } = split(skill);
  const original = readResolved(skill.file, MAX_SKILL_BYTES);
  // A file that cannot be changed is refused before any money is spent.
  withDescription(original, "A trial");

  const setting = readSetting(bench, skill, side.hidden);
  async function measure(on: Side, triggers: TriggerCase[]): Promise<SideResult> {
    const cases = await runCases(bench, setting, on, { triggers, tasks: [] }, runs);
    const broken = cases.flatMap((each) => each.runs).find(({ status }) => status === "error");
    if (broken) throw new Error(`Tuning stopped, and nothing was changed. ${broken.reason}`);
    return sideResult(on.label, cases);
  }
  const [onShown, onHeldOut] = await Promise.all([measure(side, shown), measure(side, heldOut)]);
  const current = { description: skill.description, shown: onShown, heldOut: onHeldOut };
  if (isPerfect(onShown) && isPerfect(onHeldOut)) return { skill: skill.name, current };

  const sections = [await skillWithNeighbours(bench, skill), describeAttempt(skill.description, onShown)];
  async function propose(): Promise<Omit<Attempt, "heldOut"> & { content: Buffer; on: Side }> {
    const { description } = await askForJson(bench, skill, { system, question: sections.join("\n\n"), schema });
    const content = withDescription(original, description);
    const on = proposedSide(bench, skill, content);
    const result = await measure(on, shown);
    sections.push(describeAttempt(description, result));
    return { description, shown: result, content, on };
  }
  // Only the chosen proposal runs on the held-out cases. Choosing by them would overstate how good it is.
  let best = await propose();
  for (let round = 1; round < ROUNDS && !isPerfect(best.shown); round++) {
    const next = await propose();
    if (next.shown.passed > best.shown.passed) best = next;
  }
  const proposed = { description: best.description, shown: best.shown, heldOut: await measure(best.on, heldOut) };
  const wins = proposed.heldOut.passed > onHeldOut.passed && proposed.shown.passed >= onShown.passed;

  function write(): void {
    if (!readResolved(skill.file, MAX_SKILL_BYTES).equals(original)) {
      throw new Error(`${skill.file} has changed since the tuning began, and is left as it is.`);
    }
    writeInSkill(bench.real.config, skill, skill.file, best.content);
  }
  const difference = compare(proposed.heldOut.cases, onHeldOut.cases);
  return { skill: skill.name, current, proposed, difference, write: wins ? write : undefined };
}

const isPerfect = ({ passed, judged }: SideResult): boolean => passed === judged;

/** Drops repeats, and holds out some cases of each kind. Ordering by hash picks the same ones each time. */
function split(skill: Skill): { shown: TriggerCase[]; heldOut: TriggerCase[] } {
  const keyed = new Map(readTriggerCases(skill).map((each) => [fingerprint(oneLine(each.query).toLowerCase()), each]));
  const shuffled = [...keyed].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, each]) => each);
  const kinds = [true, false].map((should) => shuffled.filter(({ shouldTrigger }) => shouldTrigger === should));
  if (kinds.some(({ length }) => length < MIN_OF_EACH)) {
    throw new UsageError(
      `Tuning needs ${MIN_OF_EACH} cases that should load ${skill.name} and ${MIN_OF_EACH} that should not, and does better ` +
        `with 8 of each. Draft some with: nanobot skills test ${skill.name} --generate`,
    );
  }
  const heldOut = kinds.flatMap((kind) => kind.slice(0, Math.round(kind.length * HELD_OUT)));
  return { heldOut, shown: shuffled.filter((each) => !heldOut.includes(each)) };
}

function describeAttempt(description: string, { cases }: SideResult): string {
  const lines = cases.map(({ prompt, shouldTrigger, runs }) => {
    const wrong = runs.find(({ status }) => status === "fail");
    return `- ${JSON.stringify(prompt)} should ${shouldTrigger ? "" : "not "}load it: ${wrong ? `wrong, ${wrong.reason}` : "right"}`;
  });
  return `<tried>\n${description}\n${lines.join("\n")}\n</tried>`;
}
