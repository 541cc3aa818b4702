export type Step = "path" | "frontmatter" | "environment" | "question";

export interface Finding {
  step: Step;
  /** An error keeps the skill, or a part of it, from working. */
  level: "error" | "warning";
  message: string;
  fix: string;
}
