// What the rest of nanobot needs to know about a channel without opening it. Every command loads every definition, so
// a definition imports its platform's library only inside `open` and `check`.
import * as z from "zod";
import type { Channel } from "../domain/channel.ts";
import type { Logger } from "../lib/log.ts";
import { proxy, url } from "../lib/schema-fields.ts";

/** The settings that most chat apps have. A definition includes those that apply to it. */
export const CHAT_APP_FIELDS = {
  groupPolicy: z.enum(["mention", "open"]).default("mention"),
  streaming: z.boolean().default(true),
  proxy: proxy.optional(),
  apiRoot: url.optional(),
};

/** The config's `channels.<name>`, as code outside that channel's folder sees it. */
export interface ChannelSettings {
  enabled: boolean;
  allowFrom: string[];
  groupPolicy?: "mention" | "open";
  streaming?: boolean;
  proxy?: string;
  [ownKey: string]: unknown;
}

/** How a platform writes the ids of people and chats. An id may hold any character. */
export interface IdRules {
  /**
   * A person's id as the channel reports it in `Sender.id`, from how someone typed it, or undefined if the text is no
   * id. An id belongs to one person for good.
   */
  parseUser(text: string): string | undefined;
  /** Matches a user name, without its `@`. A name can change hands. Absent on a platform that has none. */
  userName?: RegExp;
  /** Valid entries of `allowFrom`, to show in an error. */
  userExamples: string;
  /**
   * Reads the id of a person or a chat, as the owner types it to say where a job's results go. `group` is absent if
   * the id does not tell. Undefined if the text is no id.
   */
  parseChat(text: string): { id: string; group?: boolean } | undefined;
  /** What `parseChat` takes, to end the sentence "…is not the id of a person or a chat, which is". */
  chatForm: string;
  /** The `Address.chat` at which `send` reaches a person who has not written yet. */
  directChat(userId: string): string;
}

/** A setting that `nanobot onboard` takes: as the flag `--<channel>-<key>`, and as a question of the wizard. */
export interface SetupField {
  /** A noun, such as "token" or "app id". For `yesNo`, a question. */
  label: string;
  /** The flag's line in `--help`. */
  help: string;
  /** What the typed text is saved as, if not as text. A list is typed with commas. */
  type?: "number" | "list" | "yesNo";
  /** The wizard does not ask for it. */
  flagOnly?: boolean;
  /** For a password. Any other secret with a space or an unusual character is refused as a slip in copying. */
  anyCharacters?: boolean;
}

/** What a platform says about credentials that it accepts. */
export interface BotCheck {
  /** The bot's account, as people write it there: `@nano_bot`. */
  account: string;
  /** Opens a chat with the bot, or invites it to a server. */
  link?: string;
  /** Settings on the platform that the owner should change, one sentence each. */
  advice: string[];
}

export interface ChannelDefinition<Settings = ChannelSettings, Key extends string = string> {
  /** Lower-case letters. It is the config's key and a part of stored ids, so it can never change. */
  name: string;
  label: string;
  /** The schema of each key of `channels.<name>`. `enabled` and `allowFrom` are added for every channel. */
  fields: z.ZodRawShape;
  /** Keys whose values are masked wherever they would appear. */
  secrets: Key[];
  /** Keys without which the channel is neither opened nor checked. */
  required: Key[];
  /** Keys that forbid something. A misspelling of one is an error, where otherwise it is a warning. */
  restrictions?: Key[];
  /** Keys that the open channel does not read, so that a change to them needs no new connection. */
  admissionOnly?: Key[];
  ids: IdRules;
  /** What the people in `allowFrom` are. Owners, if absent. */
  listedRole?(settings: Settings): "owner" | "guest";
  /** Strangers get no answer, and no invitation is issued: `allowFrom` is the only way in. */
  noPairing?: boolean;
  /** Its cursors say how far it has read. A restore drops them, or it would fetch what has been answered since. */
  dropCursorsOnRestore?: boolean;
  setup: {
    /** Where to get the credentials. The wizard shows it before its first question. */
    howTo: string;
    /** JSON that the user pastes into the platform's site, such as an app's manifest. It is shown below `howTo`. */
    toPaste?: object;
    fields: Partial<Record<Key | "allowFrom", SetupField>>;
    /** What is left for the user to do on the platform. `invitation` makes an owner of whoever sends it to the bot. */
    nextSteps(bot: BotCheck, invitation: { code: string; caution: string } | undefined): string[];
  };
  /** Loads the platform's library. The connection is made later, by `Channel.listen`. */
  open(settings: Settings, log: Logger): Promise<Channel>;
  /** Tries the credentials, without disturbing a gateway that is using them. */
  check(settings: Settings): Promise<BotCheck>;
}

type KeyOf<Fields> = keyof Fields & string;
type SettingsOf<Fields extends z.ZodRawShape, Required extends string> = z.output<z.ZodObject<Fields>> & {
  [Key in Required & keyof Fields]: NonNullable<z.output<Fields[Key]>>;
};

/** Types a definition by its own `fields`, so that `open` and `check` get settings in which the required keys are set. */
export function defineChannel<Fields extends z.ZodRawShape, Required extends KeyOf<Fields>>(
  definition: ChannelDefinition<SettingsOf<NoInfer<Fields>, NoInfer<Required>>, KeyOf<NoInfer<Fields>>> & {
    fields: Fields;
    required: Required[];
  },
): ChannelDefinition {
  // The config is parsed with these same fields, and the callers of `open` and `check` look for the required keys first.
  return definition as unknown as ChannelDefinition;
}

/** What a key is called in a sentence. */
export function labelOf({ setup }: ChannelDefinition, key: string): string {
  return setup.fields[key]?.label ?? key;
}

/** The secrets that a channel cannot do without. */
export function mainSecrets({ secrets, required }: ChannelDefinition): string[] {
  return secrets.filter((key) => required.includes(key));
}

/** What those are called together, as in "token" or "app token and bot token". */
export function secretsLabel(channel: ChannelDefinition): string {
  return (
    mainSecrets(channel)
      .map((key) => labelOf(channel, key))
      .join(" and ") || "account"
  );
}

/** The first required key that is not set. */
export function missingKey({ required }: ChannelDefinition, settings: ChannelSettings): string | undefined {
  return required.find((key) => settings[key] === undefined);
}

/** The secrets that are set, each with its key. */
export function secretsIn({ secrets }: ChannelDefinition, settings: ChannelSettings): [key: string, value: string][] {
  return secrets.flatMap((key) => {
    const value = settings[key];
    return typeof value === "string" ? [[key, value]] : [];
  });
}
