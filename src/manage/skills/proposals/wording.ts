// A proposal in words, for the command line and a chat.
import type { Occasion, Proposal, Scores } from "../../../domain/proposal.ts";
import { oneLine } from "../../../lib/text/clip.ts";

const OCCASIONS: Record<Occasion, string> = {
  correction: "you corrected its result",
  workaround: "one of its commands failed, and I found another way",
  repetition: "I worked out the same procedure twice",
};
const KINDS: Record<Proposal["kind"], string> = {
  change: "a change to the skill",
  copy: "a changed copy of the built-in skill",
  new: "a new skill",
};

/** What it is and how it scored. It holds none of the model's own words. */
export function summariseProposal({ id, state, kind, skill, occasion, scores }: Proposal): string {
  const subject = `${KINDS[kind]} ${skill}`.trim();
  const head = `Proposal ${id}${state === "open" ? "" : ` (${state})`}: ${subject}, after ${OCCASIONS[occasion]}.`;
  if (!scores) return head;
  const both = ({ current, proposed }: Scores): string =>
    `${current.passed} of ${current.runs} runs pass now, and ${proposed.passed} of ${proposed.runs} with it`;
  const hasOthers = scores.allCases.proposed.runs > scores.newCase.proposed.runs;
  return [
    head,
    `The new test case: ${both(scores.newCase)}.`,
    ...(hasOthers ? [`All cases: ${both(scores.allCases)}.`] : []),
  ].join("\n");
}

/** The diff, and the test case that comes with it. */
export function proposedChange({ diff, testCase }: Proposal): string {
  if (!testCase) return diff;
  const { prompt, expects, files } = testCase;
  const lines = [
    `Test case: ${prompt}`,
    ...files.map((file) => `Given: ${file}`),
    ...expects.map((each) => `Expects ${each}`),
  ];
  return `${diff}\n\n${lines.map(oneLine).join("\n")}`;
}

/** The model's reason, and why it was dropped, if it was. */
export function reasonsFor({ why, verdict }: Proposal): string {
  return [why && `The reason given: ${why}`, verdict].filter(Boolean).join("\n");
}
