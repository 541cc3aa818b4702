// Hands manage/'s operations to chat commands and tools. assistant/operations.ts says what they need of each area.
import type { Manage, Operations } from "../assistant/operations.ts";

const AREAS: { [Area in keyof Operations]: () => Promise<Operations[Area]> } = {
  settings: () => import("./safe-settings.ts"),
  secrets: () => import("./secrets.ts"),
  undo: () => import("./undo.ts"),
  skills: () => import("./skills/chat/operations.ts"),
  jobs: () => import("./jobs.ts"),
  jobRuns: () => import("./run-job.ts"),
};

export const manage: Manage = (area) => AREAS[area]();
