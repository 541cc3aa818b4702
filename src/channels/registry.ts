// Every channel that nanobot has. To add one, write its folder and list its definition here.
import { UsageError } from "../lib/errors.ts";
import type { ChannelDefinition } from "./definition.ts";
import { discord } from "./discord/definition.ts";
import { email } from "./email/definition.ts";
import { feishu } from "./feishu/definition.ts";
import { slack } from "./slack/definition.ts";
import { telegram } from "./telegram/definition.ts";

/** In the order in which onboarding offers them and `status` shows them. */
export const CHANNELS: ChannelDefinition[] = [telegram, discord, slack, feishu, email];

export function channelNames(): string[] {
  return CHANNELS.map(({ name }) => name);
}

/** Undefined for the terminal, and for stored work of a channel that this version of nanobot does not have. */
export function findChannel(name: string): ChannelDefinition | undefined {
  return CHANNELS.find((channel) => channel.name === name);
}

/** For a name that is known to be in the registry. */
export function channelNamed(name: string): ChannelDefinition {
  const channel = findChannel(name);
  if (!channel) throw new UsageError(`There is no ${name} channel. There are: ${channelNames().join(", ")}.`);
  return channel;
}

/** The channels' labels for a sentence, as in "A, B or C". */
export function channelChoices(): string {
  const labels = CHANNELS.map(({ label }) => label);
  return [labels.slice(0, -1).join(", "), labels.at(-1)].filter(Boolean).join(" or ");
}
