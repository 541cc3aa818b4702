// `skills doctor`: prints the findings for one skill step by step, or an overview of all skills.
import { type Command } from "commander";
import { describeCheckup, describeOverview, hasError } from "../../manage/skills/doctor-wording.ts";
import { checkSkill, checkAllSkills, type DoctorReport } from "../../manage/skills/doctor.ts";
import { warn, printJson, print } from "../io.ts";
import { withAssistant, SHOW_STATUS } from "./shared.ts";

export function doctor(command: Command): Promise<void> {
  const [name] = command.args;
  const { message, json } = command.opts<{ message?: string; json?: true }>();
  const options = { ...SHOW_STATUS, message };
  return withAssistant(command, async (assistant) => {
    let reports: DoctorReport[];
    if (name) {
      const checkup = await checkSkill(assistant, name, options);
      reports = [checkup.report];
      if (!json) print(describeCheckup(checkup));
    } else {
      const checkup = await checkAllSkills(assistant, options);
      ({ reports } = checkup);
      checkup.warnings.forEach(warn);
      if (!json) print(describeOverview(checkup));
    }
    if (json) printJson(reports);
    if (reports.some(hasError)) process.exitCode = 1;
  });
}
