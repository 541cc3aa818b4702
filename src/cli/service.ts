// `nanobot gateway install-service` and `uninstall-service`.
import { realpathSync } from "node:fs";
import type { Command } from "commander";
import type { ConfigOptions } from "../config/config.ts";
import { configOf, print, warn } from "./io.ts";

export function defineService(gateway: Command): void {
  gateway
    .command("install-service")
    .description("Start the gateway now and at each login, with systemd or launchd")
    .option("--dry-run", "print the service's file, and change nothing")
    .action(({ dryRun }: { dryRun?: true }, command: Command) => install(command, Boolean(dryRun)));
  gateway
    .command("uninstall-service")
    .description("Stop that service and remove it")
    .action((_options: unknown, command: Command) => uninstall(command));
}

async function install(command: Command, dryRun: boolean): Promise<void> {
  const { installService, planService } = await import("../manage/service/service.ts");
  const config = configOf(command, { project: false });
  const workspace = command.optsWithGlobals<ConfigOptions>().workspace ? ["--workspace", config.paths.workspace] : [];
  const plan = planService(config, [process.execPath, realpathSync(process.argv[1] ?? ""), "gateway", ...workspace]);
  const names = Object.keys(plan.variables).join(", ");
  const kept = `${names}: ${dryRun ? "would be " : ""}copied from this shell to ${plan.variablesFile}, which only you can read.`;
  if (dryRun) {
    warn(`Would write ${plan.file}`);
    if (names) warn(kept);
    return print(plan.text.trimEnd());
  }

  installService(config, plan);
  print(`Started the service ${plan.name} (${plan.file}).`);
  if (names) print(`${kept} When one changes, install the service again.`);
  plan.advice.forEach(print);
}

async function uninstall(command: Command): Promise<void> {
  const { planService, uninstallService } = await import("../manage/service/service.ts");
  const config = configOf(command, { project: false });
  const plan = planService(config, []);
  print(
    uninstallService(config, plan)
      ? `Stopped and removed the service ${plan.name}. Conversations and settings are kept.`
      : `No service is installed for ${config.paths.config}.`,
  );
}
