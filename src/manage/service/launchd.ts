// The gateway as a launchd agent, on macOS.
import { userInfo } from "node:os";
import { join } from "node:path";
import type { Config } from "../../config/config.ts";
import { STOP_SECONDS, type Daemon, type ServiceDefinition, type SupervisorCommand } from "./supervisor.ts";

/** The gateway's log, in the state folder. launchd keeps no log of its own. */
export const LOG_FILE = "gateway.log";

export function launchd({ paths }: Config, { name, command, path }: Daemon): ServiceDefinition {
  const file = join(paths.home, "Library", "LaunchAgents", `${name}.plist`);
  const log = join(paths.state, LOG_FILE);
  const domain = `gui/${userInfo().uid}`;
  // This fails if the agent is not loaded, which is harmless.
  const unload: SupervisorCommand = { command: ["launchctl", "bootout", domain, file], mayFail: true };
  return {
    name,
    file,
    text: `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(name)}
  <key>ProgramArguments</key>
  <array>
    ${command.map(string).join("\n    ")}
  </array>
  <key>EnvironmentVariables</key><dict><key>PATH</key>${string(path)}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>30</integer>
  <key>ExitTimeOut</key><integer>${STOP_SECONDS}</integer>
  <key>StandardErrorPath</key>${string(log)}
</dict>
</plist>
`,
    start: [unload, { command: ["launchctl", "bootstrap", domain, file] }],
    stop: [unload],
    afterRemoval: [],
    advice: [`Logs: ${log}`],
  };
}

function string(value: string): string {
  return `<string>${value.replace(/[&<>\r]/g, (char) => `&#${char.charCodeAt(0)};`)}</string>`;
}
