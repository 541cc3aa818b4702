// `nanobot console`: a link that logs a browser in, and the list of logins.
import { isatty } from "node:tty";
import type { Command } from "commander";
import { commandFor, loadConfig, type Config, type ConfigOptions } from "../config/config.ts";
import { ConflictError, UsageError } from "../lib/errors.ts";
import { counted } from "../lib/text/format.ts";
import { localTime } from "../lib/text/time.ts";
import { createLoginLink, LINK_MINUTES, listLogins, loginUrl, revokeAllLogins, revokeLogin } from "../manage/logins.ts";
import { gatewayState } from "../manage/status/channels.ts";
import { openStore } from "../store/open.ts";
import { openInBrowser } from "./browser.ts";
import { defaultCommand, print, printJson, warn } from "./io.ts";
import { columns, withStore } from "./listing.ts";

export function define(command: Command): void {
  defaultCommand(command, "open")
    .description("Print a one-time login link and open it. Starts a gateway if none runs")
    .option("--no-browser", "only print the link")
    .action(({ browser }: { browser: boolean }, self: Command) => {
      const { config, workspace } = self.optsWithGlobals<ConfigOptions>();
      return openConsole({ config, workspace }, browser);
    });
  command
    .command("list")
    .description("Show the browsers that are logged in")
    .option("--json", "print JSON")
    .action(({ json }: { json?: true }, self: Command) =>
      withStore(self, (config, db) => {
        const logins = listLogins(db);
        const rows = logins.map((each) => [each.id, each.browser, localTime(each.createdAt), localTime(each.usedAt)]);
        if (json) printJson(logins);
        else if (rows.length > 0) print(columns(["ID", "BROWSER", "LOGGED IN", "LAST USED"], rows));
        else print(`No browser is logged in. For a link, run: ${commandFor(config, "console")}`);
      }),
    );
  command
    .command("revoke [id]")
    .description("Log a browser out")
    .option("--all", "log out every browser, and cancel the links that are not used yet")
    .action((id: string | undefined, { all }: { all?: true }, self: Command) =>
      withStore(self, (_config, db) => {
        if ((id === undefined) === !all) throw new UsageError("Give either the id of a login, or --all.");
        print(
          `Logged out ${id === undefined ? counted(revokeAllLogins(db), "browser") : revokeLogin(db, id).browser}.`,
        );
      }),
    );
}

/** With no gateway running, this process becomes the gateway. */
export async function openConsole(place: ConfigOptions, inBrowser = true): Promise<void> {
  const config = loadConfig(place);
  const { running, unreachable, origin } = await gatewayState(config);
  if (unreachable) throw new ConflictError(unreachable);
  if (running) return showLink(config, origin, inBrowser);
  const { runGateway } = await import("./gateway.ts");
  await runGateway({
    ...place,
    onStarted(started) {
      showLink(config, started, inBrowser);
      warn(`The gateway runs until Ctrl-C. To keep it running: ${commandFor(config, "gateway install-service")}`);
    },
  });
}

function showLink(config: Config, local: string | undefined, inBrowser: boolean): void {
  const { host, port, origin } = config.gateway;
  // This comes first, because a gateway of an older version gives no address either, and opening says so.
  const db = openStore(config);
  if (!local) {
    const fix = commandFor(config, "config set gateway.port NUMBER");
    throw new ConflictError(`The gateway is not listening on ${host}:${port}. If that port is taken, run: ${fix}`);
  }
  const code = createLoginLink(db);
  db.close();
  print(loginUrl(origin ?? local, code));
  warn(`Open this link in your browser. It works once, and for ${LINK_MINUTES} minutes.`);
  if (origin) warn(`On this machine, you can also use: ${loginUrl(local, code)}`);
  else if (process.env.SSH_CONNECTION) {
    const { host: target, port: used } = new URL(local);
    warn(`To open it on your own computer, run this there first: ssh -N -L ${used}:${target} USER@THIS-MACHINE`);
  }
  if (inBrowser && isatty(1)) openInBrowser(loginUrl(local, code));
}
