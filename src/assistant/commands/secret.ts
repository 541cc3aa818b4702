// /secret: saves a key for a skill. The queue keeps the command's words out of the inbox, and no reply repeats them.
import { codeSpan } from "../../lib/text/backticks.ts";
import type { ListedSecret, SavedSecret } from "../operations.ts";
import { splitWord, unquoted, type CommandCall } from "./call.ts";

const USAGE = [
  "Save a key with `/secret SKILL VARIABLE VALUE`.",
  "Add `--host api.example.com` to say where it may go, or `--raw` if commands need the real value.",
  "Remove one with `/secret remove SKILL VARIABLE`.",
].join(" ");
/** At the end of the message. Phones turn -- into a dash. */
const OPTION = /\s+(?:--|—|–)(?:(raw)|host[=\s]+(\S+))$/i;

export async function run({ assistant, args }: CommandCall): Promise<string> {
  const { listSecrets, saveSecret, removeSecret, confirmSecrets } = await assistant.manage("secrets");
  const words = args.split(/\s+/).filter(Boolean);
  const [first = "list", second = "", third = ""] = words;
  if (words.length <= 1 && /^list$/i.test(first)) {
    const lines = (await listSecrets(assistant)).map((each) => `- ${describeSecret(each)}`);
    return `${lines.join("\n") || "No secret is saved."}\n\n${USAGE}`;
  }
  if (words.length === 2 && /^confirm$/i.test(first)) {
    return `${await confirmSecrets(assistant, second)} now has the secrets under its name.`;
  }
  if (words.length === 3 && /^remove$/i.test(first)) {
    await removeSecret(assistant, second, third);
    return "Removed.";
  }

  const [hosts, options] = [[] as string[], { raw: false }];
  let rest = args.replace(/^set\s+(?=\S+\s+\S+[\s=]+\S)/i, "");
  for (let option = OPTION.exec(rest); option; option = OPTION.exec(rest)) {
    if (option[2]) hosts.unshift(option[2]);
    else options.raw = true;
    rest = rest.slice(0, option.index);
  }
  const [skill, assignment] = splitWord(rest);
  const [, name, value] = /^([^\s=]+)(?:\s*=\s*|\s+)(.+)$/s.exec(assignment) ?? [];
  if (!name || !value) throw new Error(`Nothing was saved. ${USAGE}`);
  const saved = await saveSecret(assistant, { skill, name, value: unquoted(value), hosts, ...options });
  return describeSaved(saved, `/secret confirm ${saved.skill}`);
}

export function describeSecret({ skill, name, form, hosts, state }: ListedSecret): string {
  const forms = {
    plain: "a plain setting, passed as it is",
    raw: "raw, so commands get the real value",
    standIn: hosts.length > 0 ? `sent only to ${hosts.join(", ")}` : "you are asked where it may go at its first use",
  };
  const states = {
    active: "",
    suspended: " (suspended: another skill has taken the name)",
    "no skill": " (no such skill)",
  };
  return `${skill ?? "every command"}, ${codeSpan(name)}: ${forms[form]}${states[state]}`;
}

/** `confirm` is the command that ends a suspension. */
export function describeSaved(saved: SavedSecret, confirm: string): string {
  const { state, suggestedHosts } = saved;
  return [
    `Saved for ${describeSecret(saved)}.`,
    suggestedHosts.length > 0 && `The skill's text names ${suggestedHosts.map(codeSpan).join(", ")}.`,
    state === "suspended" && `To give this skill all the secrets under its name: ${codeSpan(confirm)}`,
  ]
    .filter(Boolean)
    .join(" ");
}
