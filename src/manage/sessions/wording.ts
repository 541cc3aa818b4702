// Parts of a trace in words, for the command line and the console.
import type { HostUse } from "../../store/contacts.ts";

export function describeHostUse({ host, keys, refused }: HostUse): string {
  return host + (refused ? " (refused)" : keys.length > 0 ? ` (sent ${keys.join(", ")})` : "");
}
