// How a skill's status and the doctor's findings are shown.
import type { VNode } from "preact";
import type { SkillStatus } from "../../domain/skill.ts";
import type { DoctorFinding } from "../../skills/doctor.ts";
import { capitalised } from "../format.ts";
import { Badge, Note, type Tone } from "../ui/basics.tsx";
import { RichText } from "../ui/rich-text.tsx";

export const STATUS_TONES: Record<SkillStatus, Tone> = {
  ready: "good",
  unavailable: "warning",
  disabled: "plain",
  shadowed: "plain",
  invalid: "error",
};

export function StatusBadge({ status }: { status: SkillStatus }): VNode {
  return <Badge tone={STATUS_TONES[status]}>{capitalised(status)}</Badge>;
}

export function Findings({ findings }: { findings: DoctorFinding[] }): VNode {
  return (
    <>
      {findings.map(({ level, message, fix }) => (
        <Note key={message} tone={level}>
          <p class="finding">{message}</p>
          <RichText text={fix} format="notice" />
        </Note>
      ))}
    </>
  );
}
