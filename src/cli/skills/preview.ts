import { join } from "node:path";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { counted, formatSize } from "../../lib/text/format.ts";
import { risksIn } from "../../manage/skills/install/risks.ts";
import type { SkillFiles, OfferedSkill } from "../../manage/skills/install/skill-files.ts";
import { policyFor } from "../../sandbox/policy.ts";
import { scriptFault } from "../../skills/doctor.ts";
import { foldName } from "../../skills/library.ts";
import { requirementCheck } from "../../skills/requirements.ts";
import type { Editor } from "./change.ts";
import { details, needsOf, someOf } from "./describe.ts";

const MAX_RISKS = 50;

/** What the owner should know of a skill before agreeing to it. */
export function preview(
  { config, secrets }: Editor,
  { name, manifest }: OfferedSkill,
  contents: SkillFiles,
  more: Record<string, string | false | undefined>,
): string {
  const files = [...contents].flatMap(([path, item]) => ("bytes" in item ? { path: oneLine(path), ...item } : []));
  const size = formatSize(files.reduce((sum, { bytes }) => sum + bytes.length, 0));
  const scripts = files.filter(({ path, mode }) => mode & 0o100 || path.startsWith("scripts/"));
  const unmet = requirementCheck(config, secrets, policyFor(config, "private"));
  const isDisabled = config.agents.defaults.disabledSkills.map(foldName).includes(foldName(name));
  const about = details({
    Description: clip(manifest.description, 1024),
    Files: `${counted(files.length, "file")}, ${size}`,
    Scripts: someOf(scripts.map(({ path }) => path)),
    Needs: needsOf(manifest) || "nothing that it declares",
    "Not ready": unmet({ ...manifest, name, source: "workspace" }).join("\n"),
    "Is given": Object.keys(config.skills.entries[name]?.env ?? {}).join(", "),
    "Always on": manifest.always && "its instructions go into every prompt",
    Disabled: isDisabled && `until you run: nanobot skills enable ${name}`,
    ...more,
  });
  const folder = join(config.paths.workspace, "skills", name);
  const faults = files.flatMap(({ path, bytes, mode }) => scriptFault(folder, path, bytes, mode) ?? []);
  return [
    `${name}${manifest.version ? ` ${manifest.version}` : ""}`,
    about,
    ...faults.slice(0, MAX_RISKS).map(({ message, fix }) => `  Warning: ${message}\n    ${fix}`),
    ...warnings(contents),
  ].join("\n");
}

function warnings(contents: SkillFiles): string[] {
  const risks = risksIn(contents);
  if (risks.length === 0) return [];
  return [
    "  Warning: it downloads or decodes something and runs it, as malware does. Read before you agree:",
    ...risks.slice(0, MAX_RISKS).map(({ path, line, text }) => `    ${oneLine(path)}:${line}: ${text}`),
    ...(risks.length > MAX_RISKS ? [`    and ${counted(risks.length - MAX_RISKS, "more line")}`] : []),
  ];
}
