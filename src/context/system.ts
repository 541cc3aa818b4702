// Builds the system prompt from the persona, memory and skills, each cut to its share of the context window.
import { basename } from "node:path";
import type { Config } from "../config/config.ts";
import { MEMORY_FILES, PERSONA_FILES, workspacePath } from "../config/workspace-files.ts";
import type { Capacity } from "../domain/model.ts";
import type { Skill, SkillSet, Summary } from "../domain/skill.ts";
import { estimateTokens } from "../domain/tokens.ts";
import { describeError } from "../lib/errors.ts";
import { clipMiddle } from "../lib/text/clip.ts";
import { fill } from "../lib/text/format.ts";
import { policyFor, type Policy } from "../sandbox/policy.ts";
import { instructionsOf } from "../skills/load.ts";
import type { Memory, PromptSnapshot } from "../store/conversations.ts";
import api from "./api.md";
import identity from "./identity.md";
import { readProjectInstructions } from "./project.ts";
import sandbox from "./sandbox.md";
import skillsSection from "./skills.md";
import { NO_SKILLS_LISTED } from "./small-model.ts";
import { TOOLS_SHARE } from "./tools-that-fit.ts";
import { botName, readWorkspaceFile, type WorkspaceFile } from "./workspace.ts";

/** The shares of the context window that one workspace file, the always-on skills and the summary may take. */
const FILE_SHARE = 0.12;
const ALWAYS_SHARE = 0.2;
const SUMMARY_SHARE = 0.1;
/** The most that those parts and the tools may take together, so that there is always room for the conversation. */
const PREFIX_SHARE = 0.55;
const USUAL_TOOL_TOKENS = 1500;

export interface PromptSection {
  name: string;
  text: string;
}

/** What the system prompt is made from, as the disk holds it now. */
export interface PromptSources {
  identity: string;
  persona: WorkspaceFile[];
  /** The project's instructions, the most specific last. */
  project: WorkspaceFile[];
  memory: Memory;
  always: Map<Skill, string>;
  summary(favourites: string[]): Summary;
  /** One line for each MCP server. */
  servers: string;
  /** In a turn of the API, the client's system messages, which may be empty. */
  clientInstructions?: string;
  /** What had to be cut or left out, for the owner. */
  warnings: string[];
}

export function readSources(
  config: Config,
  policy: Policy,
  skills: SkillSet,
  { contextWindow, isSmall }: Capacity,
  servers: string,
): PromptSources {
  const whole = {
    persona: PERSONA_FILES.map((name) => readWorkspaceFile(personaPolicy(config, policy, name), name)),
    project: readProjectInstructions(policy, config.paths.home),
    memory: MEMORY_FILES.map((name) => readWorkspaceFile(policy, name)),
  };
  const room = budgetBase(Object.values(whole).flat(), skills, contextWindow);
  const fit = (file: WorkspaceFile): WorkspaceFile => clipToFit(file, room * FILE_SHARE);
  const [persona, project, memory] = [whole.persona.map(fit), whole.project.map(fit), whole.memory.map(fit)];
  const warnings = [...persona, ...project, ...memory].flatMap((file) => file.warning ?? []);
  const always = alwaysOn(skills, room * ALWAYS_SHARE, warnings);
  const budget = Math.min(config.skills.summaryTokens, Math.floor(room * SUMMARY_SHARE));
  return {
    identity: fill(identity, {
      platform: process.platform === "darwin" ? "macOS" : process.platform,
      place: [describeFolders(policy), ...(hasSandbox(config, policy) ? [sandbox.trim()] : [])].join("\n"),
    }),
    persona,
    project,
    memory: Object.fromEntries(memory.map(({ path, text }) => [path, text])),
    always,
    summary: (favourites) =>
      isSmall ? NO_SKILLS_LISTED : skills.summary({ budget, favourites, inPrompt: [...always.keys()] }),
    servers,
    warnings,
  };
}

/**
 * The number of tokens that the shares are fractions of: the window, or less if the parts would exceed `PREFIX_SHARE`.
 */
function budgetBase(files: WorkspaceFile[], skills: SkillSet, contextWindow: number): number {
  const allowed = contextWindow * PREFIX_SHARE - Math.min(contextWindow * TOOLS_SHARE, USUAL_TOOL_TOKENS);
  const sizes = files.map(({ text }) => estimateTokens(text));
  const skillsShare = SUMMARY_SHARE + (skills.always.length > 0 ? ALWAYS_SHARE : 0);
  const needed = (room: number): number =>
    sizes.reduce((sum, size) => sum + Math.min(size, room * FILE_SHARE), room * skillsShare);
  let room = contextWindow;
  while (needed(room) > allowed) room *= 0.9;
  return room;
}

/**
 * The policy for reading a persona file. Guests and groups see the persona too, so for them the file may not be a link
 * to another of the owner's files.
 */
function personaPolicy(config: Config, { audience }: Policy, name: string): Policy {
  const owners = policyFor(config, "private");
  return audience === "private"
    ? owners
    : { ...owners, writable: [], readable: [...owners.readable, workspacePath(owners.folder, name)] };
}

/** The same sources and snapshot always give the same bytes, which the cache needs. Do not add the time or the like. */
export function composeSystem(sources: PromptSources, snapshot: PromptSnapshot): PromptSection[] {
  const file = (path: string, text: string): PromptSection => ({
    name: basename(path),
    text: `<file path="${botName(path)}">\n${text}\n</file>`,
  });
  const summary = sources.summary(snapshot.favourites).text;
  return [
    { name: "identity", text: sources.identity },
    ...sources.persona.filter(({ text }) => text).map(({ path, text }) => file(path, text)),
    ...Object.entries(snapshot.memory).map(([path, text]) => file(path, text)),
    ...sources.project
      .filter(({ text }) => text)
      .map(({ path, text }) => ({
        name: `project ${basename(path)}`,
        text: `The project's instructions, to follow when you work in it:\n<file path="${path}">\n${text}\n</file>`,
      })),
    ...[...sources.always].map(([{ name, folder, source }, body]) => ({
      name: `skill ${name}`,
      // The built-in one has no other files, so it needs no folder.
      text: `<skill name="${name}"${source === "builtin" ? "" : ` folder="${folder}"`}>\n${body}\n</skill>`,
    })),
    { name: "skills summary", text: summary && fill(skillsSection, { summary }) },
    { name: "MCP servers", text: sources.servers },
    { name: "API client", text: describeClient(sources.clientInstructions) },
  ].filter(({ text }) => text);
}

function hasSandbox({ tools: { exec } }: Config, { audience }: Policy): boolean {
  return exec.enable && (exec.sandbox === "auto" || audience !== "private");
}

function describeClient(instructions: string | undefined): string {
  if (instructions === undefined) return "";
  return api.trim() + (instructions && `\n\nThe program's instructions for this chat:\n${instructions}`);
}

function describeFolders({ audience, folder, cwd }: Policy): string {
  if (audience !== "private") {
    const who = audience.startsWith("group:") ? "This is a group chat" : "You are talking with a guest";
    return `${who}. The owner's files and memory are out of reach. Your folder, where commands and relative paths start: ${folder}`;
  }
  const project =
    cwd === folder
      ? ". Commands and relative paths start there."
      : `\nThe user's project, where commands and relative paths start: ${cwd}`;
  return `Your workspace, with your own skills in skills/: ${folder}${project}`;
}

/** A file that is too long is cut in the middle, and both the model and the owner are told. */
function clipToFit(file: WorkspaceFile, maxTokens: number): WorkspaceFile {
  const tokens = estimateTokens(file.text);
  if (tokens <= maxTokens) return file;
  const kept = Math.floor((file.text.length * maxTokens) / tokens);
  return {
    path: file.path,
    // Also drop the words on both sides of the cut: one could be half a secret, which masking would not recognise.
    text: clipMiddle(file.text, kept, " because the file is too long; read_file shows them").replace(
      /[!-~]{0,200}(\n\[….*…\]\n)[!-~]{0,200}/,
      "$1",
    ),
    warning: `${basename(file.path)} is too long for the prompt, which has room for about ${Math.floor(maxTokens)} tokens of it. Its middle is left out: shorten it, or ask me to.`,
  };
}

function alwaysOn(skills: SkillSet, maxTokens: number, warnings: string[]): Map<Skill, string> {
  const bodies = new Map<Skill, string>();
  let left = maxTokens;
  for (const skill of skills.always) {
    try {
      const body = instructionsOf(skill);
      if (estimateTokens(body) > left) throw new Error("the prompt has no room left for it");
      left -= estimateTokens(body);
      bodies.set(skill, body);
    } catch (error) {
      warnings.push(`The always-on skill ${skill.name} is only listed, because ${describeError(error)}.`);
    }
  }
  return bodies;
}
