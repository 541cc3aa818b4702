// A scripted model that follows a skill's text, and drafts a change to it when asked.
import { dirname } from "node:path";
import type { Home } from "../../fakes/home.ts";
import { call, type ModelRequest } from "../../fakes/script.ts";

export const TIDES =
  "---\ndescription: Tide times. Use when asked about high water.\n---\nGive the height in feet.\nName the port.\n";
export const CORRECTION = "不对，请用米";

export const DRAFT = {
  worthwhile: true,
  why: "You want heights in metres.",
  edits: [{ path: "SKILL.md", old: "in feet.", new: "in metres." }],
  case: { prompt: "How high is the water in Hull?", checks: [{ answer: "metres" }] },
};

export const isTriage = ({ system }: ModelRequest) => system.includes('{"corrections"');
export const isDraft = ({ system }: ModelRequest) => system.includes("You improve an assistant's skills");

/** Loads the skill if it is listed, and answers with its text, so that an answer shows which version was followed. */
export function followSkill({ system, messages, lastToolResults }: ModelRequest, name = "tides") {
  if (lastToolResults.length > 0) return lastToolResults[0].text;
  const asked = messages.at(-1)!.text;
  return asked.includes("water") && system.includes(`- ${name}:`)
    ? call("skill", { action: "get", name })
    : "All right.";
}

export function answerWith(draft: () => object) {
  return (request: ModelRequest) => {
    if (isTriage(request)) {
      return JSON.stringify({ corrections: request.messages[0].text.includes(CORRECTION) ? [1] : [] });
    }
    return isDraft(request) ? JSON.stringify(draft()) : followSkill(request);
  };
}

/** Returns the skill's folder. It has one case, which any version passes that still names the port. */
export function writeTides(home: Home, text = TIDES) {
  const folder = dirname(home.skill("tides", text));
  home.write(
    `${folder}/evals/evals.json`,
    '// mine\n{"evals": [{"id": 7, "prompt": "High water?", "checks": [{"answer": "port"}]}]}',
  );
  return folder;
}
