// The methods of Slack's Web API that the fake has, each with the scope that it needs.
import { hasLoneSurrogate, parseJson, Refusal } from "./server.ts";
import { type Block, BOT, type Room, type World } from "./slack-chat.ts";

export type Params = Record<string, string>;

/** Slack refuses with a code, in an answer with the status 200. */
export function check(ok: unknown, code: string): asserts ok {
  if (!ok) throw new Refusal(code, 200, code);
}

/** What the blocks show. Slack takes no empty element. */
function textOf(blocks: Block[]): string {
  check(blocks.length <= 50 && JSON.stringify(blocks).length < 13_200, "msg_blocks_too_long");
  const inline = ({ type, text, url }) => {
    check(type === "link" ? /^https?:\/\//.test(url) && text !== "" : type === "text" && text, "invalid_blocks");
    check(!hasLoneSurrogate(text ?? ""), "invalid_blocks");
    return text ?? url;
  };
  const sections = blocks.flatMap(({ type, elements }) => {
    check(["rich_text", "actions"].includes(type) && elements.length > 0, "invalid_blocks");
    if (type === "rich_text") return elements;
    check(new Set(elements.map(({ action_id }) => action_id)).size === elements.length, "invalid_blocks");
    check(
      elements.every(({ text }) => text.type === "plain_text" && text.text.length <= 75),
      "invalid_blocks",
    );
    return [];
  });
  return sections
    .map(({ type, elements }) => {
      check(/^rich_text_(section|quote|preformatted)$/.test(type) && elements.length > 0, "invalid_blocks");
      return elements.map(inline).join("");
    })
    .join("\n");
}

export function slackMethods(world: World, url: () => string, pageSize: () => number) {
  /** Whom the bot's messages have pinged, and the links that Slack would fetch for them. */
  const [pings, unfurls]: string[][] = [[], []];

  function roomOf(id: string | undefined): Room {
    const room = world.rooms.get(id ?? "");
    check(room, "channel_not_found");
    check(room.hasBot, room.person ? "channel_not_found" : "not_in_channel");
    return room;
  }

  function messageIn(channel: string, ts: string) {
    const message = roomOf(channel).messages.find((each) => each.ts === ts);
    check(message, "message_not_found");
    return message;
  }

  function contentOf({ text = "", blocks: json, unfurl_links, unfurl_media }: Params) {
    check(text || json, "no_text");
    const blocks = json ? (parseJson(json) as Block[]) : undefined;
    const shown = blocks ? textOf(blocks) : text;
    pings.push(...(text.match(/<[@!][^>]*>/g) ?? []));
    if (unfurl_links !== "false" || unfurl_media !== "false") unfurls.push(...(shown.match(/https?:\S+/g) ?? []));
    return { text: shown, markup: text, blocks };
  }

  function paged(field: string, items: object[], { cursor = "0", limit = "100" }: Params) {
    const end = Number(cursor) + Math.min(Number(limit), pageSize());
    const next_cursor = end < items.length ? String(end) : "";
    return { [field]: items.slice(Number(cursor), end), response_metadata: { next_cursor } };
  }

  function react({ channel, timestamp, name }: Params, isAdded: boolean) {
    const { reactions } = messageIn(channel, timestamp);
    check(reactions.has(name) !== isAdded, isAdded ? "already_reacted" : "no_reaction");
    reactions[isAdded ? "add" : "delete"](name);
  }

  const methods: Record<string, [scope: string | undefined, work: (params: Params) => object | void]> = {
    "auth.test": [
      undefined,
      () => ({ url: "https://family.slack.test/", user: BOT.name, user_id: BOT.id, bot_id: "B0BOT00001" }),
    ],
    "users.info": [
      "users:read",
      ({ user }) => {
        const name = world.users.get(user)?.name;
        check(name, "user_not_found");
        return { user: { id: user, name, profile: { display_name: "", real_name: name } } };
      },
    ],
    "users.conversations": [
      "channels:read",
      (params) =>
        paged(
          "channels",
          [...world.rooms.values()].filter(({ hasBot }) => hasBot).map(({ id }) => ({ id })),
          params,
        ),
    ],
    "conversations.open": [
      "im:write",
      ({ users }) => {
        check(world.users.has(users), "user_not_found");
        return { channel: { id: world.direct(world.users.get(users)!).id } };
      },
    ],
    "conversations.info": [
      "channels:read",
      ({ channel }) => ({ channel: { is_member: world.rooms.get(channel)?.hasBot } }),
    ],
    "conversations.history": [
      "channels:history",
      (params) => {
        const room = roomOf(params.channel);
        const roots = room.messages.filter(({ thread }) => !thread).toReversed();
        return paged(
          "messages",
          roots.map((each) => world.toApi(room, each)),
          params,
        );
      },
    ],
    "conversations.replies": [
      "channels:history",
      (params) => {
        const room = roomOf(params.channel);
        const root = room.messages.find(({ ts }) => ts === params.ts);
        check(root, "thread_not_found");
        const replies = room.messages.filter(
          ({ thread, ts }) => thread === root.ts && Number(ts) > Number(params.oldest ?? 0),
        );
        return paged(
          "messages",
          [root, ...replies].map((each) => world.toApi(room, each)),
          params,
        );
      },
    ],
    "chat.postMessage": [
      "chat:write",
      (params) => ({
        ts: world.post(roomOf(params.channel), BOT, { ...contentOf(params), thread: params.thread_ts }).ts,
      }),
    ],
    "chat.postEphemeral": ["chat:write", ({ channel, text }) => void roomOf(channel).ephemeral.push(text)],
    "chat.update": [
      "chat:write",
      (params) => {
        const message = messageIn(params.channel, params.ts);
        check(message.user === BOT, "cant_update_message");
        check(Buffer.byteLength(params.text ?? "") <= 4000, "msg_too_long");
        Object.assign(message, contentOf(params));
      },
    ],
    "chat.delete": [
      "chat:write",
      ({ channel, ts }) => {
        const message = messageIn(channel, ts);
        check(message.user === BOT, "cant_delete_message");
        roomOf(channel).messages = roomOf(channel).messages.filter((each) => each !== message);
      },
    ],
    "reactions.add": ["reactions:write", (params) => react(params, true)],
    "reactions.remove": ["reactions:write", (params) => react(params, false)],
    "files.info": [
      "files:read",
      ({ file }) => {
        check(world.files.has(file), "file_not_found");
        return { file: { url_private_download: world.files.get(file)!.url ?? `${url()}/download/${file}` } };
      },
    ],
    "files.getUploadURLExternal": [
      "files:write",
      ({ filename, length }) => {
        check(filename && Number(length) > 0, "invalid_arguments");
        const id = `F${world.nextTs().replace(".", "")}`;
        world.files.set(id, { id, name: filename, data: Buffer.alloc(0) });
        return { file_id: id, upload_url: `${url()}/upload/${id}` };
      },
    ],
    "files.completeUploadExternal": [
      "files:write",
      ({ files: json, channel_id, thread_ts, initial_comment: text = "" }) => {
        const files = (parseJson(json) as { id: string }[]).map(({ id }) => world.files.get(id)!);
        check(
          files.every((file) => file?.data.length),
          "file_not_found",
        );
        world.post(roomOf(channel_id), BOT, { text, markup: text, files, thread: thread_ts });
      },
    ],
  };
  return { methods, pings, unfurls };
}
