// Works out the audience of each imported chat. Python nanobot had one memory for everybody. Here a wrong guess would
// show one person's chat to another, so a chat stays closed when in doubt.
import { claimImported } from "../../assistant/access/imported-chats.ts";
import { listedNames, originOf, roleOf, tieListedNames } from "../../assistant/access/roles.ts";
import { terminalOrigin } from "../../assistant/access/terminal.ts";
import { findChannel } from "../../channels/registry.ts";
import { conversationAt, type Address, type Sender } from "../../domain/channel.ts";
import type { Origin, Audience } from "../../domain/work.ts";
import { findConversation } from "../../store/conversations.ts";
import { unclaimed } from "../../store/imports.ts";
import { allPeople, findPerson } from "../../store/people.ts";
import type { ImportContext } from "./context.ts";

export interface Chat {
  conversation: string;
  audience: Audience;
  address: Address;
  /** The id of the person, in a direct chat that tells it. */
  person?: string;
  /** For a direct chat whose person is known and admitted. */
  origin?: Origin;
}

/**
 * The chat that a session's key stands for, or the reason why it cannot be imported. `group` says that a Discord chat
 * is known to be a group, which its key does not show.
 */
export function findChat(context: ImportContext, key: string, group?: boolean): Chat | string {
  const [, chat, thread] = /^telegram:(-?\d+)(?::topic:(\d+))?$/.exec(key) ?? [];
  if (chat) return chatAt(context, { channel: "telegram", chat, thread, group: chat.startsWith("-") }, chat);

  const [, parent, own] = /^discord:(\d+)(?::thread:(\d+))?$/.exec(key) ?? [];
  if (parent) {
    const person = allPeople(context.db).find((each) => each.channel === "discord" && each.chat === parent);
    const known = findConversation(context.db, key)?.audience.startsWith("group:");
    const address: Address = { channel: "discord", chat: own ?? parent, group: Boolean(own ?? (group || known)) };
    return chatAt(context, address, person?.sender.id);
  }

  const [, room, root] = /^slack:([CDG][A-Z\d]+)(?::(\d+\.\d+))?$/.exec(key) ?? [];
  if (room) {
    const person = allPeople(context.db).find((each) => each.channel === "slack" && each.chat === room);
    return chatAt(
      context,
      { channel: "slack", chat: room, thread: root, group: !room.startsWith("D") },
      person?.sender.id,
    );
  }

  // A direct chat goes by its person's id.
  const [, place, topic] = /^feishu:(o[uc]_[\w-]+)(?::(om_[\w-]+))?$/.exec(key) ?? [];
  if (place) {
    return chatAt(context, { channel: "feishu", chat: place, thread: topic, group: place.startsWith("oc_") }, place);
  }

  const writer = key.startsWith("email:") && findChannel("email")?.ids.parseUser(key.slice("email:".length));
  if (writer) return chatAt(context, { channel: "email", chat: writer, group: false }, writer);

  const [channel = "", rest] = key.split(":");
  if (/^(heartbeat|cron|dream|system|subagent)$/.test(channel)) return "it is Python nanobot's own background work";
  if (channel === "unified") return "it mixes the chats of everyone who wrote to the bot";
  if (findChannel(channel)) return "its name is not that of a chat";
  if (channel !== "cli" && rest !== undefined) return `there is no ${channel} channel here`;
  const origin = terminalOrigin(context.db, key);
  return { ...origin, origin };
}

function chatAt(context: ImportContext, address: Address, person: string | undefined): Chat {
  const conversation = conversationAt(address);
  if (address.group) return { conversation, address, audience: originOf(address, NOBODY, "guest").audience };
  const origin = person === undefined ? undefined : originFor(context, address, person);
  if (origin) claimImported(context.db, origin);
  else if (person && address.channel === "telegram" && !context.report.unlisted.includes(person)) {
    if (!findConversation(context.db, conversation)?.audience.match(/^(private|guest)/)) {
      context.report.unlisted.push(person);
    }
  }
  return { conversation, address, audience: origin?.audience ?? unclaimed(conversation), person, origin };
}

const NOBODY: Sender = { id: "", name: "" };

/**
 * The origin of a person in a chat. Undefined for a stranger, and for someone who might be an owner that `allowFrom`
 * lists by user name, since we do not know their name.
 */
export function originFor({ config, db, usernames }: ImportContext, address: Address, id: string): Origin | undefined {
  const channel = address.channel;
  const username = channel === "telegram" ? usernames.get(id) : undefined;
  const person = findPerson(db, channel, id);
  const sender = person?.sender ?? { id, name: username ?? id, username };
  tieListedNames(config, db, channel, sender);
  const role = roleOf(config, db, channel, sender);
  const mayBeNamed = !person && !username && listedNames(config, channel).length > 0;
  return role === "owner" || (role && !mayBeNamed) ? originOf(address, sender, role) : undefined;
}
