// What the model is told when it calls a tool that does not exist. Skills written for other assistants name their tools.
import type { ToolSpec } from "../domain/tool.ts";
import { foldKey, isRecord } from "../lib/text/keys.ts";
import { didYouMean } from "../lib/text/suggest.ts";

interface Equivalent {
  /** In any letter case, with or without `_`. */
  theirs: string[];
  /** Our tool for the job, if it takes one. */
  ours?: string;
  how?: string;
}

const EQUIVALENTS: Equivalent[] = [
  { theirs: ["Bash", "shell", "terminal", "run_command", "run_in_terminal", "run_shell_command"], ours: "exec" },
  { theirs: ["exec_command", "execute_command", "shell_command"], ours: "exec" },
  { theirs: ["Grep", "grep_search", "search_file_content"], ours: "exec", how: "Run grep -rn or rg with it." },
  { theirs: ["Glob", "find", "file_search"], ours: "exec", how: "Run find with it." },
  { theirs: ["BashOutput", "KillShell", "KillBash", "TaskOutput", "TaskStop", "write_stdin"], ours: "process" },
  { theirs: ["Read", "view", "NotebookRead", "image", "view_image", "pdf"], ours: "read_file" },
  { theirs: ["memory_get"], ours: "read_file", how: "Your memory is @bot/MEMORY.md." },
  { theirs: ["Write", "create_file"], ours: "write_file" },
  { theirs: ["Edit", "str_replace", "str_replace_editor", "replace", "NotebookEdit"], ours: "edit_file" },
  { theirs: ["MultiEdit", "apply_patch"], ours: "edit_file", how: "Make one call for each change." },
  { theirs: ["LS", "list_directory"], ours: "list_dir" },
  { theirs: ["WebFetch", "fetch"], ours: "web_fetch" },
  { theirs: ["WebSearch", "google_web_search"], ours: "web_search" },
  { theirs: ["Task", "Agent", "sessions_spawn", "spawn_agent"], ours: "spawn" },
  { theirs: ["Skill", "use_skill", "activate_skill", "SlashCommand"], ours: "skill", how: 'The action is "get".' },
  { theirs: ["memory_search", "sessions_history"], ours: "recall" },
  { theirs: ["browser"], ours: "skill", how: "Get the skill named browser, and follow it." },
  {
    theirs: ["TodoWrite", "TodoRead", "TaskCreate", "TaskUpdate", "update_plan"],
    how: "Keep the list in mind, and go on.",
  },
  { theirs: ["AskUserQuestion", "EnterPlanMode", "ExitPlanMode"], how: "Put the question or the plan in your answer." },
];

/** The advice after "There is no tool NAME.", with a space before it. */
export function adviceForUnknownTool(name: string, tools: ToolSpec[]): string {
  const names = tools.map((tool) => tool.name);
  const { ours, how } = equivalentOf(name, names) ?? {};
  const tool = tools.find((each) => each.name === ours);
  if (tool) {
    const parameters = Object.keys(isRecord(tool.parameters.properties) ? tool.parameters.properties : {});
    return ` Use ${tool.name}, which takes: ${parameters.join(", ")}.${how ? ` ${how}` : ""}`;
  }
  if (ours) {
    const subject = ours === name ? "It" : `Here that is ${ours}, which`;
    return ` ${subject} is not set up or is turned off. If it is needed, tell the user: the manual skill says how to turn it on.`;
  }
  if (how) return ` ${how}`;
  const mcp = names.includes("mcp") ? " If it is an MCP server's tool, call it through mcp." : "";
  // Small models call a skill as if it were a tool.
  return didYouMean(name, names) || ` If that is a skill, read its SKILL.md with read_file.${mcp}`;
}

function equivalentOf(name: string, offered: string[]): Omit<Equivalent, "theirs"> | undefined {
  if (/^mcp_/i.test(name)) return { ours: "mcp", how: `The action is "call", and the tool is "${name}".` };
  const isMeant = (other: string): boolean => foldKey(other) === foldKey(name);
  const respelled = offered.find(isMeant);
  return EQUIVALENTS.find(({ theirs }) => theirs.some(isMeant)) ?? (respelled ? { ours: respelled } : undefined);
}
