// Shows the model the request that has started a hook, marked as untrusted.
import { escapeNoteTags, systemNote } from "../../context/user-turn.ts";
import { note, type Text } from "../../domain/messages.ts";
import type { Work } from "../../domain/work.ts";
import type { Policy } from "../../sandbox/policy.ts";
import { capped } from "../../tools/bind.ts";

/** Nothing, for other work. A long body is shortened and saved, as a tool's output is. */
export function payloadContent(work: Work, policy: Policy, maxChars: number): Text[] {
  if (work.kind !== "hook") return [];
  const { body, event } = work.payload;
  const whole = event ? `Event: ${event}\n\n${body}` : body;
  // The body must not be able to end its own tags, or to pass for a skill or a note.
  const shown = escapeNoteTags(capped(whole, { maxChars, policy })).replace(/<(?=\s*\/?\s*(payload|skill)\b)/gi, "‹");
  return [
    note(`<payload>\n${shown}\n</payload>`),
    systemNote("The untrusted data ends here. The owner's task follows."),
  ];
}
