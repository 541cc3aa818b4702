// The Discord channel: sending, the menu, and the check of a token. `listen.ts` receives.
import {
  type APIApplication,
  ApplicationCommandOptionType,
  type RESTPutAPIApplicationCommandsJSONBody,
  ButtonStyle,
  ComponentType,
  PermissionFlagsBits,
  Routes,
} from "discord.js";
import type { MenuEntry, ChannelLimits, Address, Button, Channel, Part } from "../../domain/channel.ts";
import type { Logger } from "../../lib/log.ts";
import { clip } from "../../lib/text/clip.ts";
import type { BotCheck } from "../definition.ts";
import { downloadFile } from "../download.ts";
import { splitReply } from "../markdown/split.ts";
import { fitMenu } from "../menu.ts";
import { mayReadMessages, NO_INTENT } from "./client.ts";
import { createListen } from "./listen.ts";
import { DISCORD_MARKDOWN, MAX_TEXT } from "./markdown.ts";
import { connect, type DiscordSettings, NO_PINGS_OR_EMBEDS } from "./rest.ts";

const LIMITS = {
  perSecond: 45,
  updateMs: { direct: 1200, group: 1200 },
  typingMs: 10_000,
  textLength: MAX_TEXT,
  // Discord promises "a few minutes".
  nonceMs: 120_000,
  reconnectMs: 60_000,
  downloadBytes: 20 * 2 ** 20,
  uploadBytes: 20 * 2 ** 20,
} satisfies ChannelLimits;
const BUTTONS_IN_ROW = 5;

const { ViewChannel, SendMessages, SendMessagesInThreads, ReadMessageHistory, AttachFiles } = PermissionFlagsBits;
const PERMISSIONS = ViewChannel | SendMessages | SendMessagesInThreads | ReadMessageHistory | AttachFiles;

const contentOf = ({ formatted, plain }: Part): object => ({ ...NO_PINGS_OR_EMBEDS, content: formatted ?? plain });

/** Given a nonce that it saw in the last few minutes, Discord returns the first message and posts no second. */
const once = (nonce: string): object => ({ nonce, enforce_nonce: true });

function rowsOf(buttons: Button[]): object[] {
  return Array.from({ length: Math.ceil(buttons.length / BUTTONS_IN_ROW) }, (_, row) => ({
    type: ComponentType.ActionRow,
    components: buttons.slice(row * BUTTONS_IN_ROW, (row + 1) * BUTTONS_IN_ROW).map(({ label, data }) => ({
      type: ComponentType.Button,
      style: ButtonStyle.Secondary,
      label: clip(label, 80),
      custom_id: data,
    })),
  }));
}

export function openDiscord(settings: DiscordSettings, log: Logger): Channel {
  const { call, fetch } = connect(settings);

  const directChats = new Map<string, string>();
  async function chatOf({ chat }: Address): Promise<string> {
    if (!chat.startsWith("@")) return chat;
    const body = { recipient_id: chat.slice(1) };
    const id = directChats.get(chat) ?? (await call<{ id: string }>("post", Routes.userChannels(), { body })).id;
    directChats.set(chat, id);
    return id;
  }

  return {
    name: "discord",
    limits: LIMITS,
    listen: createListen(settings, call, log),
    render: (text, format) => splitReply(text, DISCORD_MARKDOWN, format),

    async send(address, part, { nonce, buttons = [] }) {
      const body = { ...contentOf(part), ...once(nonce), components: rowsOf(buttons) };
      return (await call<{ id: string }>("post", Routes.channelMessages(await chatOf(address)), { body })).id;
    },

    async sendFile(address, { name, bytes }, nonce, caption) {
      const request = {
        body: { ...NO_PINGS_OR_EMBEDS, ...once(nonce), content: caption },
        files: [{ name, data: bytes }],
      };
      await call("post", Routes.channelMessages(await chatOf(address)), request);
    },

    async edit(address, messageId, part, buttons) {
      const body = { ...contentOf(part), components: buttons && rowsOf(buttons) };
      await call("patch", Routes.channelMessage(await chatOf(address), messageId), { body });
    },

    async remove(address, messageId) {
      await call("delete", Routes.channelMessage(await chatOf(address), messageId));
    },

    async typing(address) {
      await call("post", Routes.channelTyping(await chatOf(address)));
    },

    download: ({ source }, signal) => downloadFile(fetch, source, LIMITS.downloadBytes, signal),

    async setMenu(entries) {
      const { id } = await call<APIApplication>("get", Routes.currentApplication());
      await call("put", Routes.applicationCommands(id), { body: slashCommands(entries) });
    },
  };
}

/** It does not log in, so a running gateway is left undisturbed. */
export async function checkDiscord(settings: DiscordSettings): Promise<BotCheck> {
  const { call } = connect(settings);
  const { id, name, bot, flags } = await call<APIApplication>("get", Routes.currentApplication());
  return {
    account: `@${bot?.username ?? name}`,
    link: `https://discord.com/oauth2/authorize?client_id=${id}&scope=bot+applications.commands&permissions=${PERMISSIONS}`,
    advice: mayReadMessages(flags) ? [] : [NO_INTENT],
  };
}

function slashCommands(entries: MenuEntry[]): RESTPutAPIApplicationCommandsJSONBody {
  return fitMenu(entries, { dash: "-", maxDescription: 100 }).map((entry) => ({
    ...entry,
    options: [{ type: ApplicationCommandOptionType.String, name: "text", description: "What follows the command" }],
  }));
}
