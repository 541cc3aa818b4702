// Every operation of the console, by its name under /api/.
import { CHAT } from "./chat.ts";
import { CONVERSATIONS } from "./conversations.ts";
import { EDITING } from "./editing.ts";
import { INSTALLING } from "./installing.ts";
import { JOBS } from "./jobs.ts";
import { KEYS } from "./keys.ts";
import { OVERVIEW } from "./overview.ts";
import { SKILLS } from "./skills.ts";
import { TESTING } from "./testing.ts";

export const OPERATIONS = {
  ...CHAT,
  ...SKILLS,
  ...KEYS,
  ...TESTING,
  ...INSTALLING,
  ...EDITING,
  ...CONVERSATIONS,
  ...JOBS,
  ...OVERVIEW,
};

export type Api = typeof OPERATIONS;
