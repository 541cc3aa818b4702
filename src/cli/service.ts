import type { Command } from "commander";

export function defineService(_gateway: Command): void {}
