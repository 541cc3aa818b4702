import type { Command } from "commander";
import { UsageError } from "../../lib/errors.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { counted } from "../../lib/text/format.ts";
import { printable } from "../../lib/text/printable.ts";
import { didYouMean } from "../../lib/text/suggest.ts";
import { fetchSource } from "../../manage/skills/install/fetch.ts";
import { describeLosses, lossesAt } from "../../manage/skills/install/losses.ts";
import { recordOf, saveRecord } from "../../manage/skills/install/records.ts";
import {
  readOfferedSkill,
  isSkillName,
  listOfferedSkills,
  type SkillFiles,
  type OfferedSkill,
} from "../../manage/skills/install/skill-files.ts";
import { sizeLimiter, SOURCE_LIMIT } from "../../manage/skills/install/source-tree.ts";
import { describeSource, parseSource } from "../../manage/skills/install/source.ts";
import { workspaceSkillPath, replaceFolder } from "../../manage/skills/install/workspace.ts";
import { inspect } from "../../sandbox/disk.ts";
import { foldName } from "../../skills/library.ts";
import { trackedSkillAt } from "../../versions/tracked-items.ts";
import { commandLine, rollbackCommand } from "../../versions/undo-command.ts";
import { hasTerminal } from "../ask.ts";
import { print, warn } from "../io.ts";
import { changeSkills, Declined } from "./change.ts";
import { someOf } from "./describe.ts";
import { preview } from "./preview.ts";

interface Options {
  skill?: string[];
  all?: true;
  name?: string;
  force?: true;
}

export function install(command: Command): Promise<void> {
  const options = command.opts<Options>();
  const given = parseSource(command.args[0] ?? "");
  if (options.name !== undefined && !isSkillName(options.name)) {
    throw new UsageError("--name takes up to 64 letters, digits and hyphens.");
  }
  return changeSkills(command, async (editor) => {
    const { config, db, before, scratch, signal, confirm, undoably, forEach } = editor;
    warn(`Reading ${describeSource(given)}…`);
    const fetched = await fetchSource(given, scratch, signal);
    const from = describeSource(fetched.source, fetched.tree.commit);
    const offers = await listOfferedSkills(fetched);
    if (offers.length === 0) {
      throw new Error(
        `There is no SKILL.md in ${fetched.within ? `${fetched.within} of ` : ""}${from}, so it holds no skill.`,
      );
    }
    const chosen = await choose(offers, options);
    if (options.name && chosen.length > 1) throw new UsageError("--name is for one skill. Choose it with --skill.");

    const plans = new Map<string, OfferedSkill & { contents: SkillFiles; place: string }>();
    const count = sizeLimiter("What was chosen", SOURCE_LIMIT);
    const named = chosen.map((offer) => ({ ...offer, name: options.name ?? offer.name }));
    await forEach(named, "install", async (offer) => {
      const { name, folder } = offer;
      const place = workspaceSkillPath(config, name);
      if (plans.has(foldName(name))) {
        throw new Error(`Two have that name. For this one, use --skill ${folder} --name OTHER.`);
      }
      if (inspect(place) && !options.force) {
        throw new Error(
          `${place} is already there. Use \`nanobot skills update\`, --force to replace it, or --name OTHER.`,
        );
      }
      const contents = await readOfferedSkill(fetched, offer);
      for (const item of contents.values()) count("bytes" in item ? item.bytes.length : 0);
      const replaced = inspect(place) ? [place, ...describeLosses(lossesAt(db, place))].join("\n") : undefined;
      const more = { From: from, Replaces: replaced, "Same name": !replaced && before.find(name)?.path };
      print(`${preview(editor, offer, contents, more)}\n`);
      plans.set(foldName(name), { ...offer, contents, place });
    });
    if (plans.size === 0) return;

    await confirm(`Install ${someOf([...plans.values()].map(({ name }) => name))}?`);
    const origin = `install from ${from}`;
    await undoably(origin, () =>
      forEach([...plans.values()], "install", ({ name, folder, contents, place }) => {
        const replaces = inspect(place) !== undefined;
        if (replaces && !options.force) throw new Error(`${place} has appeared meanwhile.`);
        replaceFolder(place, contents, scratch);
        saveRecord(db, place, origin, recordOf(fetched, folder, contents));
        const undo = replaces
          ? rollbackCommand(config, db, trackedSkillAt(place))
          : commandLine(config, ["skills", "remove", name]);
        print(`Installed ${name} in ${place}. To undo: ${undo}`);
      }),
    );
  });
}

async function choose(offers: OfferedSkill[], { skill: wanted, all }: Options): Promise<OfferedSkill[]> {
  const names = offers.map(({ name }) => name);
  if (wanted) {
    const found = wanted.map((typed) => {
      const isCalled = (name = ""): boolean => foldName(name) === foldName(typed);
      const offer =
        offers.find(({ folder }) => folder === typed.replace(/\/$/, "")) ??
        offers.find(({ name }) => isCalled(name)) ??
        offers.find(({ manifest }) => isCalled(manifest.alias));
      if (offer) return offer;
      throw new UsageError(
        `The source has no skill ${typed}.${didYouMean(typed, names) || ` It has: ${someOf(names)}.`}`,
      );
    });
    return [...new Set(found)];
  }
  if (all || offers.length === 1) return offers;

  const hint = ({ manifest }: OfferedSkill): string => printable(clip(oneLine(manifest.description), 80));
  if (!hasTerminal()) {
    print(offers.map((offer) => `${offer.name}: ${hint(offer)}`).join("\n"));
    throw new UsageError(`The source has ${counted(offers.length, "skill")}. Choose with --skill NAME, or take --all.`);
  }
  const { multiselect } = await import("@clack/prompts");
  const picked = await multiselect({
    message: "Which skills? Space selects, and Enter goes on.",
    options: offers.map((offer) => ({ value: offer, label: offer.name, hint: hint(offer) })),
    output: process.stderr,
  });
  if (!Array.isArray(picked)) throw new Declined("Nothing was changed.");
  return picked;
}
