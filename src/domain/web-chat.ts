// The console's chat, which is the channel `web`. The browser's code uses this file too.
import { conversationAt, type Address, type Sender } from "./channel.ts";

/** It is always on, and has no section in the config. Only a browser that is logged in can write to it. */
export const WEB_CHANNEL = "web";

/** Whoever is logged in to the console is the owner. */
export const WEB_OWNER: Sender = { id: "owner", name: "owner" };

export const MAX_WEB_FILE_BYTES = 25 * 2 ** 20;
export const MAX_WEB_FILES = 10;

/** The browser chooses a chat's id. */
export function isWebChatId(id: string): boolean {
  return /^[\w-]{1,64}$/.test(id);
}

export function webAddress(chat: string): Address {
  return { channel: WEB_CHANNEL, chat, group: false };
}

export function webConversation(chat: string): string {
  return conversationAt(webAddress(chat));
}
