// `nanobot pairing`: list, approve, deny and revoke.
import type { Command } from "commander";
import { describeApproval, describeDenial, describeRevocation, describePairings } from "../assistant/access/pairing.ts";
import { approve, deny, listPairings, revoke } from "../manage/pairing.ts";
import { defaultCommand, print, printJson } from "./io.ts";
import { withStore } from "./listing.ts";

export function define(command: Command): void {
  defaultCommand(command, "list")
    .description("Show who is waiting and who has been approved")
    .option("--json", "print JSON")
    .action(({ json }: { json?: true }, self: Command) =>
      withStore(self, (_config, db) => {
        const pairings = listPairings(db);
        if (json) printJson(pairings.map(({ sender, ...rest }) => ({ ...sender, ...rest })));
        else print(describePairings(pairings));
      }),
    );
  command
    .command("approve <code>")
    .description("Let in the person who was given this code, as a guest")
    .option("--owner", "as an owner, with your workspace, memory and secrets")
    .action((code: string, { owner }: { owner?: true }, self: Command) =>
      withStore(self, (config, db) => print(describeApproval(approve(config, db, code, owner === true)))),
    );
  command
    .command("deny <code>")
    .description("Turn a request down")
    .action((code: string, _options: unknown, self: Command) =>
      withStore(self, (_config, db) => print(describeDenial(deny(db, code)))),
    );
  command
    .command("revoke <id...>")
    .description("Take back an approval, by id or channel:id")
    .action((id: string[], _options: unknown, self: Command) =>
      withStore(self, (config, db) => print(describeRevocation(revoke(config, db, id.join(":"))))),
    );
}
