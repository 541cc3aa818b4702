import type { Command } from "commander";

export function defineVersions(_skills: Command): void {}
