// Looks for a better description. A proposal wins only on held-out cases, which the model that wrote it never saw.
import * as z from "zod";
import type { Skill } from "../../../domain/skill.ts";
import { OperationError, UsageError } from "../../../lib/errors.ts";
import { oneLine } from "../../../lib/text/clip.ts";
import { decodeText } from "../../../lib/text/decode.ts";
import { fingerprint } from "../../../lib/text/fingerprint.ts";
import { readResolved } from "../../../sandbox/files.ts";
import { readTriggerCases, type TriggerCase } from "../../../skills/examples.ts";
import { parseSkill } from "../../../skills/parse.ts";
import { MAX_SKILL_BYTES, splitSkill } from "../../../skills/read.ts";
import { nonEmptyText } from "../../../skills/test-cases.ts";
import { askForJson, skillWithNeighbours } from "./ask.ts";
import { readFixture } from "./isolated-assistant.ts";
import { runCases, whyNoTriggers } from "./run-cases.ts";
import { compare, type Difference } from "./scores.ts";
import type { EvalSession } from "./session.ts";
import { variantResult, type VariantResult } from "./test.ts";
import system from "./tune.md";
import { currentVariant, proposedVariant, type Variant } from "./variants.ts";

const ROUNDS = 3;
const HELD_OUT = 0.4;
const MIN_OF_EACH = 2;

const schema = z.object({ description: nonEmptyText.max(1024).transform(oneLine) });

export interface DescriptionResult {
  description: string;
  shown: VariantResult;
  heldOut: VariantResult;
}

export interface Tuning {
  skill: string;
  current: DescriptionResult;
  /** Absent when every case passes as it is. */
  proposed?: DescriptionResult;
  /** On the held-out cases. */
  difference?: Difference;
  /** The proposal did better on the held-out cases, and no worse on the others. */
  won: boolean;
  /** Of the SKILL.md that was tuned. */
  originalHash: string;
}

export async function tuneSkill(session: EvalSession, skill: Skill, runs: number): Promise<Tuning> {
  const variant = currentVariant(session, skill);
  const pointless = whyNoTriggers(session, variant);
  if (pointless) throw new UsageError(`There is nothing to tune: ${pointless}.`);
  const { shown, heldOut } = split(skill);
  const original = readResolved(skill.file, MAX_SKILL_BYTES);
  const originalHash = fingerprint(original);
  // A file that cannot be changed is refused before any money is spent.
  withDescription(original, "A trial");

  const fixture = readFixture(session, skill, variant.hidden);
  async function measure(on: Variant, triggers: TriggerCase[]): Promise<VariantResult> {
    const cases = await runCases(session, fixture, on, { triggers, tasks: [] }, runs);
    const broken = cases.flatMap((each) => each.runs).find(({ status }) => status === "error");
    if (broken) throw new OperationError(`Tuning stopped, and nothing was changed. ${broken.reason}`);
    return variantResult(on.label, cases);
  }
  const [onShown, onHeldOut] = await Promise.all([measure(variant, shown), measure(variant, heldOut)]);
  const current = { description: skill.description, shown: onShown, heldOut: onHeldOut };
  if (isPerfect(onShown) && isPerfect(onHeldOut)) return { skill: skill.name, current, won: false, originalHash };

  const sections = [await skillWithNeighbours(session, skill), describeAttempt(skill.description, onShown)];
  async function propose(): Promise<Omit<DescriptionResult, "heldOut"> & { on: Variant }> {
    const { description } = await askForJson(session, skill, { system, question: sections.join("\n\n"), schema });
    const content = withDescription(original, description);
    const on = proposedVariant(session, skill, content);
    const result = await measure(on, shown);
    sections.push(describeAttempt(description, result));
    return { description, shown: result, on };
  }
  // Only the chosen proposal runs on the held-out cases. Choosing by them would overstate how good it is.
  let best = await propose();
  for (let round = 1; round < ROUNDS && !isPerfect(best.shown); round++) {
    const next = await propose();
    if (next.shown.passed > best.shown.passed) best = next;
  }
  const proposed = { description: best.description, shown: best.shown, heldOut: await measure(best.on, heldOut) };
  const won = proposed.heldOut.passed > onHeldOut.passed && proposed.shown.passed >= onShown.passed;

  const difference = compare(proposed.heldOut.cases, onHeldOut.cases);
  return { skill: skill.name, current, proposed, difference, won, originalHash };
}

const isPerfect = ({ passed, judged }: VariantResult): boolean => passed === judged;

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

function describeAttempt(description: string, { cases }: VariantResult): string {
  const lines = cases.map(({ prompt, shouldTrigger, runs }) => {
    const wrong = runs.find(({ status }) => status === "fail");
    return `- ${JSON.stringify(prompt)} should ${shouldTrigger ? "" : "not "}load it: ${wrong ? `wrong, ${wrong.reason}` : "right"}`;
  });
  return `<tried>\n${description}\n${lines.join("\n")}\n</tried>`;
}

const FRONTMATTER_KEY = /^([A-Za-z_][\w.-]*) ?[:：](?!\/\/)/;
const BOM = "\xef\xbb\xbf";

/** A SKILL.md with another description, and every other byte as it was. */
export function withDescription(content: Buffer, description: string): Buffer {
  if (content.includes(0)) throw new OperationError("Only a SKILL.md in UTF-8 can be tuned. Save it as UTF-8.");
  const text = decodeText(content, "SKILL.md");
  // In Latin-1 each byte is one character, so whatever is not replaced comes back unchanged.
  const bytes = content.toString("latin1");
  const bom = bytes.startsWith(BOM) ? BOM : "";
  const lines = bytes.slice(bom.length).split(/(?<=\n|\r(?!\n))/);
  const end = /\r\n|\r|\n/.exec(bytes)?.[0] ?? "\n";
  const entry = Buffer.from(`description: ${JSON.stringify(description)}${end}`).toString("latin1");

  const { yaml, line: opening } = splitSkill(text);
  if (yaml == null) lines.unshift(`---${end}`, entry, `---${end}`);
  else {
    const front = yaml.split("\n").slice(0, -1);
    const first = front.findLastIndex((line) => FRONTMATTER_KEY.exec(line)?.[1]?.toLowerCase() === "description");
    const next = front.findIndex((line, at) => at > first && FRONTMATTER_KEY.test(line));
    // Blank lines and comments before the next key are not the description's.
    const last = front.slice(0, next === -1 ? undefined : next).findLastIndex((line) => !/^(#|\s*$)/.test(line));
    if (first === -1) lines.splice(opening, 0, entry);
    else lines.splice(opening + first, last - first + 1, entry);
  }

  const changed = Buffer.from(bom + lines.join(""), "latin1");
  const [before, after] = [parseSkill(text, ""), parseSkill(decodeText(changed), "")];
  const rest = (manifest: object): string => JSON.stringify({ ...manifest, description: "", problems: [] });
  if (!after.description.startsWith(description) || rest(before) !== rest(after)) {
    throw new OperationError(
      "The description cannot be changed alone in this frontmatter. Give each key a line of its own.",
    );
  }
  return changed;
}
