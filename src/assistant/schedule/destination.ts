// Decides which chat gets a job's results, and with whose rights the job runs.
import { channelNamed } from "../../channels/registry.ts";
import { channelSettings } from "../../config/channels.ts";
import type { Config } from "../../config/config.ts";
import { isApi } from "../../domain/callers.ts";
import { isTerminal, type Sender } from "../../domain/channel.ts";
import { WEB_CHANNEL } from "../../domain/web-chat.ts";
import type { Origin } from "../../domain/work.ts";
import { UsageError } from "../../lib/errors.ts";
import type { Database } from "../../store/database.ts";
import type { Job } from "../../store/jobs.ts";
import { firstIdOf } from "../../store/moved-chats.ts";
import { allPeople } from "../../store/people.ts";
import { listedIds, directAddress, revocationReason, originOf, ownerOrigin, roleOf } from "../access/roles.ts";
import { ownerOrTerminal } from "../access/terminal.ts";

/**
 * The chat and rights that a job has now, or the reason why it must not run. Its creator may have been revoked or
 * promoted since they added it.
 */
export function destinationOf(config: Config, db: Database, job: Job): Origin | { refusal: string } {
  const { origin } = job;
  const { address, audience, sender, byOwner } = origin;
  if (isTerminal(address)) return (audience === "private" && ownerOrigin(config, db)) || origin;
  const refusal = revocationReason(config, db, origin);
  if (refusal) return { refusal };
  // An API client cannot be written to later. Only an owner's token can add a job.
  if (isApi(address) && byOwner) return ownerOrTerminal(config, db);
  if (byOwner || address.group || roleOf(config, db, address.channel, sender) === "guest") return origin;
  // The guest has become an owner, so this chat now has the owner's access. Only a plain reminder may go on, because it
  // runs nothing that could use that access.
  if (job.kind === "reminder" && !job.check) return originOf(address, sender, "owner");
  return { refusal: "It was made by a guest who is now an owner, and has to be added again." };
}

export function isChannelOff(config: Config, { address }: Origin): boolean {
  const isAlwaysOn = isTerminal(address) || isApi(address) || address.channel === WEB_CHANNEL;
  return !isAlwaysOn && !channelSettings(config, address.channel).enabled;
}

/** The chat that `cron add --channel --to` names: a person's direct chat, or else a group. */
export function namedChat(config: Config, db: Database, channel: string, typed: string, terminal: Sender): Origin {
  const { ids } = channelNamed(channel);
  const parsed = ids.parseChat(typed);
  if (!parsed) throw new UsageError(`"${typed}" is not the id of a person or a chat, which is ${ids.chatForm}.`);
  const { id } = parsed;
  const known = allPeople(db).find((each) => each.channel === channel && [each.sender.id, each.chat].includes(id));
  const sender = known?.sender ?? { id, name: id };
  const role = roleOf(config, db, channel, sender);
  const group = parsed.group ?? (!known && !listedIds(config, channel).includes(id));
  if (group) return originOf({ channel, chat: firstIdOf(db, channel, id), group }, terminal, "owner");
  if (!role) throw new UsageError(`${id} is not let in on ${channel}. Pair them first, or add them to allowFrom.`);
  return originOf(directAddress(channel, sender.id, known?.chat), sender, role);
}
