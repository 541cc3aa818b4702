import type { Command } from "commander";

export function defineStats(_skills: Command): void {}
