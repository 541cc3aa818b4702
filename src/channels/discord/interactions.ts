import {
  type APIInteraction,
  ApplicationCommandOptionType,
  ApplicationCommandType,
  InteractionType,
  type RESTPutAPIApplicationCommandsJSONBody,
} from "discord.js";
import type { Listener, MenuEntry } from "../../domain/channel.ts";
import { fitMenu } from "../menu.ts";
import { addressOf, toSender } from "./input.ts";
import { escapeText } from "./markdown.ts";

export function slashCommands(entries: MenuEntry[]): RESTPutAPIApplicationCommandsJSONBody {
  return fitMenu(entries, { dash: "-", maxDescription: 100 }).map((entry) => ({
    ...entry,
    options: [{ type: ApplicationCommandOptionType.String, name: "text", description: "What follows the command" }],
  }));
}

/**
 * Passes on a slash command or a button press, and returns the words that acknowledge it. A command is only echoed:
 * its answer may take minutes or outlive a restart, and arrives as an ordinary message.
 */
export function interact(interaction: APIInteraction, listener: Listener, allowed: boolean): string | undefined {
  const { id, channel, guild_id: guild } = interaction;
  const user = interaction.member?.user ?? interaction.user;
  if (!user || !channel) return undefined;
  if (interaction.type === InteractionType.MessageComponent) {
    return listener.press(toSender(user), interaction.data.custom_id);
  }
  if (interaction.type !== InteractionType.ApplicationCommand) return undefined;
  if (interaction.data.type !== ApplicationCommandType.ChatInput) return undefined;
  if (!allowed) return "I don't answer in this channel.";
  const { name, options = [] } = interaction.data;
  const text = [`/${name}`, ...options.flatMap((option) => ("value" in option ? [option.value] : []))].join(" ");
  const address = addressOf(channel.id, guild !== undefined);
  listener.receive({ id, address, sender: toSender(user), text, addressed: true, attachments: [] });
  return escapeText(text);
}
