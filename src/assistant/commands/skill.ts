// /skill: lists the skills for anyone, and lets the owner find, install, diagnose and test them, and decide on proposals.
import { parseArgs, type ParseArgsConfig } from "node:util";
import { describeError } from "../../lib/errors.ts";
import { countOpenProposals } from "../../store/proposals.ts";
import type { OwnerChat, SkillOperations } from "../operations.ts";
import { splitWord, unquoted, type CommandCall } from "./call.ts";
import { skillsReport } from "./reports.ts";

interface Action {
  /** What follows its name. A first word outside brackets is required. */
  usage: string;
  run(skills: SkillOperations, chat: OwnerChat, args: string): Promise<string>;
}

const FLAG = { type: "boolean" } as const;
const TEXT = { type: "string" } as const;
const LIST = { type: "string", multiple: true } as const;
/** People copy commands that have --yes. It is taken, and the question is asked all the same. */
const CHANGE_OPTIONS = { force: FLAG, "allow-suspicious": FLAG, yes: { ...FLAG, short: "y" } } as const;

const ACTIONS: Record<string, Action> = {
  search: {
    usage: "WORDS",
    run: (skills, chat, args) =>
      skills.search(
        chat,
        wordsOf(args)
          .filter((word) => word !== "--online")
          .join(" "),
      ),
  },
  install: {
    usage: "SOURCE [--skill NAME] [--all] [--name NAME] [--force]",
    run(skills, chat, args) {
      const { positionals, values } = parse(args, {
        ...CHANGE_OPTIONS,
        skill: { ...LIST, short: "s" },
        all: FLAG,
        name: TEXT,
      });
      const { skill, all, name, force, "allow-suspicious": allowSuspicious } = values;
      return skills.install(chat, { source: positionals.join(" "), skills: skill, all, name, force, allowSuspicious });
    },
  },
  update: {
    usage: "[NAME…] [--force]",
    run(skills, chat, args) {
      const { positionals: names, values } = parse(args, CHANGE_OPTIONS);
      return skills.update(chat, { names, force: values.force, allowSuspicious: values["allow-suspicious"] });
    },
  },
  remove: {
    usage: "NAME…",
    run: (skills, chat, args) => skills.remove(chat, parse(args, { yes: CHANGE_OPTIONS.yes }).positionals),
  },
  enable: { usage: "NAME…", run: (skills, chat, args) => skills.setEnabled(chat, wordsOf(args), true) },
  disable: { usage: "NAME…", run: (skills, chat, args) => skills.setEnabled(chat, wordsOf(args), false) },
  doctor: {
    usage: "[NAME] [a question that should lead to it]",
    run(skills, chat, args) {
      const marker = /^(-m|(--|[—–])message)\s+/;
      const [name, rest] = marker.test(args) ? ["", args] : splitWord(args);
      return skills.doctor(chat, unquoted(name) || undefined, unquoted(rest.replace(marker, "")) || undefined);
    },
  },
  test: {
    usage: "NAME [--case ID] [--runs N] [--model PRESET] [--against VERSION] [--generate]",
    run(skills, chat, args) {
      const { positionals, values } = parse(args, {
        case: LIST,
        runs: TEXT,
        model: TEXT,
        against: TEXT,
        generate: FLAG,
        yes: FLAG,
      });
      const { case: cases, model: preset, against, generate, yes: approved } = values;
      const runs = Number(values.runs ?? (against ? 3 : 1));
      return skills.test(chat, { name: positionals.join(" "), cases, runs, preset, against, generate, approved });
    },
  },
  history: {
    usage: "NAME [VERSION]",
    run(skills, chat, args) {
      const [name = "", version] = wordsOf(args);
      return skills.history(chat, name, version);
    },
  },
  proposals: { usage: "[ID]", run: (skills, chat, args) => skills.proposals(chat, args || undefined) },
  accept: { usage: "ID", run: (skills, chat, args) => skills.accept(chat, args) },
  reject: { usage: "ID", run: (skills, chat, args) => skills.reject(chat, args) },
};

const usageOf = (name: string): string => `\`/skill ${name} ${ACTIONS[name]?.usage}\``;

export async function run({
  assistant,
  queue: { frontend },
  origin,
  args,
  signal,
  isRepeat,
}: CommandCall): Promise<string> {
  const [word, rest] = splitWord(args);
  const name = word.toLowerCase();
  const isOwnChat = origin.byOwner && origin.audience === "private";
  const action = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
  if (name === "help" && isOwnChat) {
    return Object.keys(ACTIONS)
      .map((each) => `- ${usageOf(each)}`)
      .join("\n");
  }
  if (name === "list" || (name === "search" && !isOwnChat)) return skillsReport(assistant, origin, rest);
  if (!action) {
    const list = await skillsReport(assistant, origin, args);
    // Several words may be an action that there is not, such as `new tides`.
    if (!isOwnChat || (args && !rest)) return list;
    const waiting = countOpenProposals(assistant.db) > 0 ? " A proposal is waiting for you: `/skill proposals`." : "";
    return `${list}\n\nTo find, install, diagnose or test one, see \`/skill help\`.${waiting}`;
  }
  if (!isOwnChat) throw new Error(`/skill ${name} is for the owner, in a direct chat.`);
  if (!rest && !action.usage.startsWith("[")) throw new Error(`Write ${usageOf(name)}.`);
  if (isRepeat && name === "test") return "nanobot stopped during this test, so I did not start it again.";

  const chat: OwnerChat = {
    config: assistant.config,
    db: assistant.db,
    signal,
    ask: (question) => frontend.ask(origin, question, signal),
    say: (text) => frontend.post(origin, { kind: "notice", text }),
  };
  const reply = await action.run(await assistant.manage("skills"), chat, rest);
  // The chat's menu follows the skills.
  await assistant.refreshSkills("private");
  return reply;
}

/** Splits as a shell would. Phones curl quotes, and turn -- into a dash. */
function wordsOf(text: string): string[] {
  const words = text.match(/["“„][^"“”]*["“”]|['‘][^'’]*['’]|\S+/g) ?? [];
  return words.map((word) => unquoted(word).replace(/^[—–]-?(?=[a-z])/, "--"));
}

function parse<Options extends ParseArgsConfig["options"]>(
  text: string,
  options: Options,
): ReturnType<typeof parseArgs<{ options: Options; allowPositionals: true }>> {
  try {
    return parseArgs({ args: wordsOf(text), options, allowPositionals: true });
  } catch (error) {
    throw new Error(`${describeError(error).split(/\.\s/)[0]}. \`/skill help\` lists the options.`, { cause: error });
  }
}
