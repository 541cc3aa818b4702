// Every operation of the console, by its name under /api/.
import { CHAT } from "./chat.ts";

export const OPERATIONS = { ...CHAT };

export type Api = typeof OPERATIONS;
