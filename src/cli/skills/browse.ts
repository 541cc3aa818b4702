import type { Command } from "commander";
import type { Skill } from "../../domain/skill.ts";
import { UsageError } from "../../lib/errors.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { describeSource } from "../../manage/skills/install/source.ts";
import { invocationOf } from "../../skills/doctor.ts";
import { listResources, readBody } from "../../skills/read.ts";
import { findInstallRecord } from "../../store/versions.ts";
import { print, printJson, warn } from "../io.ts";
import { details, needsOf, someOf } from "./describe.ts";
import { sayIfSlow, INDEXING, promptView, skillNamed, withSkills } from "./open.ts";

const MAX_NAME_WIDTH = 32;
const MAX_FILES = 1000;

type Listed = Pick<Skill, "name" | "description" | "path" | "source" | "status" | "reasons">;

function listed({ name, description, path, source, status, reasons }: Skill): Listed {
  return { name, description, path, source, status, reasons };
}

/** One line a skill, and under one that is not ready, why. Only a terminal has its descriptions cut. */
function table(skills: Skill[]): string {
  const longest = skills.reduce((widest, { name }) => Math.max(widest, name.length), 0);
  const width = Math.min(MAX_NAME_WIDTH, longest);
  const lines = skills.flatMap(({ name, status, source, description, path, reasons }) => {
    const start = `${oneLine(name).padEnd(width)}  ${status.padEnd(11)}  ${source.padEnd(9)}  `;
    const room = Math.max(30, (process.stdout.columns || Infinity) - start.length - 1);
    const about = status === "invalid" || status === "shadowed" ? oneLine(path) : clip(description, room);
    return [start + about, ...reasons.map((reason) => `${" ".repeat(width + 2)}${oneLine(reason)}`)];
  });
  return lines.join("\n");
}

export function list(command: Command): Promise<void> {
  return withSkills(command, (skills, assistant) => {
    if (command.opts().json) printJson(skills.all.map(listed));
    else print(table(skills.all));
    promptView(assistant, skills).warnings.forEach(warn);
  });
}

export function search(command: Command): Promise<void> {
  const options = command.opts<{ limit: string; json?: true }>();
  const limit = Number(options.limit);
  if (!Number.isInteger(limit) || limit < 1) throw new UsageError("--limit needs a whole number, 1 or more.");
  return withSkills(command, async (skills, { ranker }) => {
    // Disabled and user-only skills are searched too, though the model is not told of them.
    const searched = skills.all.filter(({ status }) => status !== "invalid" && status !== "shadowed");
    const ranking = ranker.rank(searched, command.args.join(" "), { audience: "private", limit });
    const matches = await sayIfSlow(INDEXING, ranking);
    if (options.json) printJson(matches.map(({ skill, score }) => ({ ...listed(skill), score })));
    else if (matches.length > 0) print(table(matches.map(({ skill }) => skill)));
    else warn("No skill matches.");
  });
}

export function show(command: Command): Promise<void> {
  return withSkills(command, (skills, { db, secrets }) => {
    const skill = skillNamed(skills, command.args[0] ?? "");
    const loads = skill.status !== "invalid";
    const files = loads ? listResources(skill, MAX_FILES) : [];
    const body = loads ? secrets.mask(readBody(skill)) : "";
    const record = findInstallRecord(db, skill.folder);
    const installed = record && {
      source: describeSource(record.source),
      commit: record.commit,
      at: record.installedAt,
    };
    const { version, author, tags, requires, folder } = skill;
    if (command.opts().json) {
      return printJson({ ...listed(skill), folder, version, author, tags, requires, installed, files, body });
    }
    const about = details({
      Description: skill.description,
      Status: [skill.status, ...skill.reasons].join("\n"),
      Path: `${skill.path} (${skill.source})`,
      From: installed && [installed.source, installed.commit].filter(Boolean).join(" at "),
      Version: version,
      Author: author,
      Tags: tags?.join(", "),
      Needs: needsOf(skill),
      Use: loads && useOf(skill),
      Files: someOf(files),
      Warnings: loads && skill.problems?.map(({ message }) => message).join("\n"),
    });
    print(`${skill.name}\n${about}\n\n${body}`.trimEnd());
  });
}

function useOf({ name, always, userOnly, modelOnly, argumentHint = "" }: Skill): string {
  const byModel = always ? "always on" : "chosen by the model";
  return [!userOnly && byModel, !modelOnly && `${invocationOf(name)} ${argumentHint}`.trim()]
    .filter(Boolean)
    .join(", or ");
}
