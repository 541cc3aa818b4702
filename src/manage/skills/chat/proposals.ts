// Shows the assistant's proposals in a chat, and takes the owner's decision.
import type { OwnerChat } from "../../../assistant/operations.ts";
import type { Proposal } from "../../../domain/proposal.ts";
import type { Question } from "../../../domain/question.ts";
import { codeBlock } from "../../../lib/text/backticks.ts";
import { spelledOut } from "../../../lib/text/printable.ts";
import { acceptProposal, getProposal, listProposals, rejectProposal } from "../proposals/proposals.ts";
import { proposedChange, reasonsFor, summariseProposal } from "../proposals/wording.ts";
import { howToUndo } from "./changes.ts";
import { inChat } from "./chat.ts";

/** So many proposals are shown in full. Of any others, only a summary is shown. */
const MAX_IN_FULL = 3;

const commandsFor = ({ id }: Proposal): string => `\`/skill accept ${id}\` or \`/skill reject ${id}\``;

/** The commands are named because they still work after a restart, when the buttons do not. */
export function offerOf(proposal: Proposal): Question {
  return {
    text: `${summariseProposal(proposal)}\nNothing changes unless you accept. You can also decide later, with ${commandsFor(proposal)}.`,
    detail: proposedChange(proposal),
    reason: proposal.why,
    choices: [
      { answer: "once", label: "Accept", confirmation: "Accepting it." },
      { answer: "no", label: "Reject", confirmation: "Rejected. The skill stays as it is." },
    ],
  };
}

/** One proposal, or without an id all that wait. */
export async function proposals({ config, db }: OwnerChat, id: string | undefined): Promise<string> {
  const shown = id ? [getProposal(db, id)] : listProposals(db);
  const sections = shown.map((proposal, at) => {
    if (at >= MAX_IN_FULL) return `${summariseProposal(proposal)}\nTo read it: \`/skill proposals ${proposal.id}\``;
    const quoted = codeBlock(spelledOut([reasonsFor(proposal), proposedChange(proposal)].filter(Boolean).join("\n\n")));
    return [
      summariseProposal(proposal),
      quoted,
      ...(proposal.state === "open" ? [`Decide with ${commandsFor(proposal)}.`] : []),
    ].join("\n");
  });
  const off = config.skills.proposals.enabled
    ? ""
    : " They are turned off. To turn them on: `/config set proposals.enabled true`";
  return sections.join("\n\n") || `No proposal is waiting.${off}`;
}

export function accept(chat: OwnerChat, id: string): Promise<string> {
  return inChat(chat, async (assistant) => {
    const { proposal, path } = await acceptProposal(assistant, id, { signal: chat.signal });
    return `${proposal.kind === "new" ? "Created" : "Changed"} the skill ${proposal.skill}, and added the test case. ${howToUndo(chat, path)}`;
  });
}

export async function reject({ db }: OwnerChat, id: string): Promise<string> {
  const proposal = await db.whenWritable(() => rejectProposal(db, id));
  return `Rejected proposal ${proposal.id}. Nothing was changed.`;
}
