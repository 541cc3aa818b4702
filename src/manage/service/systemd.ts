// The gateway as a systemd user service, on Linux.
import { join } from "node:path";
import type { Config } from "../../config/config.ts";
import { STOP_SECONDS, type Daemon, type ServiceDefinition, type SupervisorCommand } from "./supervisor.ts";

export function systemd({ env, paths }: Config, { name, command, path }: Daemon): ServiceDefinition {
  const unit = `${name}.service`;
  const systemctl = (...args: string[]): SupervisorCommand => ({ command: ["systemctl", "--user", ...args] });
  return {
    name,
    file: join(env.XDG_CONFIG_HOME || join(paths.home, ".config"), "systemd", "user", unit),
    text: `[Unit]
Description=nanobot gateway (${name})
StartLimitIntervalSec=0

[Service]
ExecStart=${command.map((word) => quoted(word).replaceAll("$", "$$$$")).join(" ")}
Environment=${quoted(`PATH=${path}`)}
Restart=on-failure
RestartSec=5
# 2 is a fault in the config, which no restart cures.
RestartPreventExitStatus=2
# The gateway gets the signal first, and ends its own commands.
KillMode=mixed
TimeoutStopSec=${STOP_SECONDS}

[Install]
WantedBy=default.target
`,
    start: [systemctl("daemon-reload"), systemctl("enable", unit), systemctl("restart", unit)],
    stop: [systemctl("disable", "--now", unit)],
    afterRemoval: [systemctl("daemon-reload")],
    advice: [`Logs: journalctl --user -u ${name} -f`, "To keep it running after you log out: loginctl enable-linger"],
  };
}

/** systemd reads the escapes of a JSON string, and takes `%` for a specifier even in quotes. */
function quoted(word: string): string {
  return JSON.stringify(word).replaceAll("%", "%%");
}
