// Searches, diagnoses and tests skills from a chat, and shows their history. Other people's text is quoted as code.
import type { OwnerChat, SkillTestRequest } from "../../../assistant/operations.ts";
import { withChatCommands } from "../../../domain/chat-commands.ts";
import { describeError } from "../../../lib/errors.ts";
import { codeBlock, codeSpan } from "../../../lib/text/backticks.ts";
import { clip, clipMiddle, oneLine } from "../../../lib/text/clip.ts";
import { counted, formatDollars } from "../../../lib/text/format.ts";
import { localTime } from "../../../lib/text/time.ts";
import { withDefaultModel } from "../../../models/resolve.ts";
import { caseName } from "../../../skills/test-cases.ts";
import { diffVersions, listVersions } from "../../versions.ts";
import { describeCheckup, describeOverview } from "../doctor-wording.ts";
import { checkAllSkills, checkSkill } from "../doctor.ts";
import { searchSkills } from "../library.ts";
import { describeOnlineSkill, searchRegistries } from "../registries/search.ts";
import { applyTests, draftCases, planTests } from "../testing/operations.ts";
import type { SkillResult } from "../testing/test.ts";
import { describeDifference, describeScore, describeSpend, explainFailure, passes } from "../testing/wording.ts";
import { inChat } from "./chat.ts";

const MAX_OWN_MATCHES = 5;
const MAX_ONLINE_MATCHES = 8;
const MAX_FAILURES = 8;
const MAX_VERSIONS = 15;
const MAX_QUOTED = 7000;

/** The owner's own skills that match, and then those in the registries. */
export function search(chat: OwnerChat, words: string): Promise<string> {
  return inChat(chat, async (assistant) => {
    const { signal } = chat;
    const own = await searchSkills(assistant, words, { signal, limit: MAX_OWN_MATCHES });
    const lines = own.map(({ name, status, description }) => `- **${name}** (${status}): ${clip(description, 100)}`);
    const online = await searchOnline(chat, words).catch((error: unknown) => {
      signal.throwIfAborted();
      return describeError(error);
    });
    return [lines.length > 0 && `You have:\n${lines.join("\n")}`, online].filter(Boolean).join("\n\n");
  });
}

export async function searchOnline({ config, signal }: OwnerChat, words: string): Promise<string> {
  const { skills, warnings } = await searchRegistries(config, words, { signal, limit: MAX_ONLINE_MATCHES });
  const [best] = skills;
  const found = best
    ? `In the registries:\n${codeBlock(skills.map(describeOnlineSkill).join("\n"))}\nTo see one and install it: ${codeSpan(`/skill install ${best.source}`)}`
    : "No skill in the registries matches. Try other words, in English.";
  return [found, ...warnings].join("\n");
}

/** Without a name, every skill. */
export function doctor(chat: OwnerChat, name: string | undefined, message: string | undefined): Promise<string> {
  return inChat(chat, async (assistant) => {
    const options = { signal: chat.signal, message };
    if (name) return codeBlock(withChatCommands(describeCheckup(await checkSkill(assistant, name, options))));
    const checkup = await checkAllSkills(assistant, options);
    const overview = [...checkup.warnings, describeOverview(checkup)].join("\n");
    return codeBlock(clipMiddle(withChatCommands(overview), MAX_QUOTED));
  });
}

export function test(chat: OwnerChat, { approved, generate, ...request }: SkillTestRequest): Promise<string> {
  return inChat(chat, async (assistant) => {
    const { config, signal } = chat;
    if (generate) {
      const { skill, triggers, tasks, spend } = await draftCases(
        withDefaultModel(config, request.preset),
        request.name,
        { signal },
      );
      const added = `${counted(triggers, "trigger case")} and ${counted(tasks, "task case")}`;
      return `Added ${added}, drafted by the model (${describeSpend(spend)}). To run them: ${codeSpan(`/skill test ${skill}`)}`;
    }
    const plan = await planTests(assistant, request, { signal });
    const { turns, dollars } = plan.estimate;
    if (turns > 0) {
      chat.say(
        `Testing ${codeSpan(request.name)}: ${counted(turns, "run")}, for about ${formatDollars(dollars)}. /stop ends it.`,
      );
    }
    const { skills, model, spend } = await applyTests(config, plan, { signal, approved });
    return [...skills.map((result) => describeResult(result, request)), `${model}: ${describeSpend(spend)}`].join("\n");
  });
}

/** A table would not fit a phone, so only the cases that did not pass are listed. */
function describeResult(
  { skill, notes, current, against, difference }: SkillResult,
  { runs, cases }: SkillTestRequest,
): string {
  const failed = current?.cases.filter(({ status }) => status !== "pass") ?? [];
  const failures = failed.slice(0, MAX_FAILURES).map((each) => {
    const lines = [`Asked: ${clip(oneLine(each.prompt), 200)}`, ...explainFailure(each, cases !== undefined)];
    const ending = each.status === "fail" ? "failed" : "ended in an error";
    return `Case ${codeSpan(caseName(each))} ${ending}:\n${codeBlock(clipMiddle(lines.join("\n"), MAX_QUOTED))}`;
  });
  return [
    `**${skill}** ${current ? describeScore(current).join(" ") : "was not tested."}`,
    ...notes.map(withChatCommands),
    ...failures,
    failed.length > MAX_FAILURES && `And ${failed.length - MAX_FAILURES} more.`,
    current && against && `Runs passed: ${passes(current)}, and with ${against.label} ${passes(against)}.`,
    against && difference && describeDifference(difference, against.label, runs),
  ]
    .filter(Boolean)
    .join("\n");
}

/** The kept versions, or with `version` what that one changed. */
export function history(chat: OwnerChat, name: string, version: string | undefined): Promise<string> {
  return inChat(chat, async () => {
    const target = { kind: "skill" as const, name };
    if (version !== undefined) {
      const { diff } = await diffVersions(chat, target, { to: version });
      return diff ? codeBlock(clipMiddle(diff, MAX_QUOTED)) : "That version changed nothing.";
    }
    const listed = await listVersions(chat, target);
    const lines = listed.versions
      .slice(0, MAX_VERSIONS)
      .map(({ number, time, origin, changes }) =>
        oneLine(`${number}. ${localTime(Date.parse(time))}, ${origin}${changes && `: ${changes}`}`),
      );
    const [show, restore] = [`/skill history ${name} NUMBER`, `/undo ${name} NUMBER`].map(codeSpan);
    return `${codeBlock(lines.join("\n"))}\n${show} shows what a version changed, and ${restore} restores it.`;
  });
}
