// The routes of Feishu's API that the fake has, under /open-apis.
import { ALICE, BOB, BOT, type Card, type Room, type Shown, type World } from "./feishu-chat.ts";
import { inspectImage } from "./images.ts";
import { demand, parseJson, type Upload } from "./server.ts";

export type Params = Record<string, unknown>;
type Route = [name: string, path: string, work: (params: Params, files: Map<string, Upload>) => unknown];

export interface Permissions {
  /** `cardkit:card:write`. */
  cardKit: boolean;
  /** `im:message.group_msg`. Without it, the bot hears only mentions in a group, and cannot list its messages. */
  groupMessages: boolean;
}

/** Feishu refuses with a number, in an answer with the status 400. */
export function check(ok: unknown, code: number, message: string): asserts ok {
  demand(ok, message, 400, code);
}

function parseCard(data: string) {
  check(
    Buffer.byteLength(JSON.stringify(data)) <= 30 * 1024,
    230025,
    "The length of the message content reaches its limit",
  );
  const json = parseJson(data);
  const isKnown = ({ tag, content, text }) =>
    tag === "markdown" ? content : /^(div|button)$/.test(tag) && text.content;
  check(json.schema === "2.0" && json.body.elements.every(isKnown), 230099, "Failed to create card content");
  check(json.config.update_multi, 300302, "update_multi must be true");
  return json;
}

export function feishuRoutes(world: World, permissions: Permissions) {
  const cards = new Map<string, Card>();
  const sent = new Map<string, Shown>();
  /** The tags with which the bot's messages have pinged someone. */
  const pings: string[] = [];

  function messageNamed(id: string): Shown {
    const message = world.messages.get(id);
    check(message, 230011, "The message was withdrawn");
    return message;
  }

  function ownMessage(id: string): Shown {
    check(messageNamed(id).user === BOT, 230026, "No permission to change this message");
    return messageNamed(id);
  }

  function noted(shown: Shown) {
    pings.push(...((shown.card ? shown.html : shown.text).match(/<at\b[^>]*>/g) ?? []));
    return { message_id: shown.id, msg_type: shown.type, chat_id: shown.room.id };
  }

  function cardIn(content: string): Card {
    const { type, data } = parseJson(content);
    if (type !== "card") return { json: parseCard(content), sequence: 0 };
    const card = cards.get(data.card_id);
    check(card && !card.isSent, 230099, "The card is unknown, or has been sent");
    return Object.assign(card, { isSent: true });
  }

  function send(
    room: Room | undefined,
    { msg_type: type, content: json, uuid, reply_in_thread }: Params,
    parent?: Shown,
  ) {
    check(room, 230002, "Bot/User can NOT be out of the chat");
    check(
      typeof json === "string" && (uuid ?? "").length <= 50,
      230001,
      "Your request contains an invalid request parameter",
    );
    if (sent.has(uuid)) return noted(sent.get(uuid)!);
    const content = parseJson(json);
    const file = world.files.get(content[`${String(type)}_key`]);
    check(type === "interactive" || (type === "text" ? content.text : file), 230001, "invalid message content");
    const card = type === "interactive" ? cardIn(json) : undefined;
    const shown = world.post(room, { type, content, card, parent, files: file ? [file] : [] }, reply_in_thread);
    if (uuid) sent.set(uuid, shown);
    return noted(shown);
  }

  function changeCard({ card: id, sequence }: Params, change: (card: Card) => object) {
    const card = cards.get(id);
    check(card, 200740, "The card entity does not exist");
    check(
      Number.isInteger(sequence) && sequence > card.sequence && sequence < 2 ** 31,
      300317,
      "sequence number compare failed",
    );
    Object.assign(card, { json: change(card), sequence });
  }
  const withStream = ({ json }: Card, streaming_mode: boolean) => ({
    ...json,
    config: { ...json.config, streaming_mode },
  });

  function register(card: Card) {
    check(
      permissions.cardKit,
      99991672,
      "Access denied. One of the following scopes is required: [cardkit:card:write]",
    );
    cards.set((card.id ??= world.newId("card")), card);
    return { card_id: card.id };
  }

  function paged(items: object[], { page_token = "0", page_size = "20" }: Params) {
    check(Number(page_size) <= 50, 99992402, "field validation failed");
    const end = Number(page_token) + Number(page_size);
    return { items: items.slice(Number(page_token), end), has_more: end < items.length, page_token: String(end) };
  }

  function list(params: Params) {
    const { container_id: id, container_id_type: type } = params;
    const room =
      type === "chat" ? world.rooms.get(id) : [...world.messages.values()].find(({ topic }) => topic === id)?.room;
    check(room, 230002, "Bot/User can NOT be out of the chat");
    check(room.person || permissions.groupMessages, 230027, "Lack of necessary permissions");
    const found = room.messages.filter(({ topic, parent }) => (type === "chat" ? !(topic && parent) : topic === id));
    if (params.sort_type === "ByCreateTimeDesc") found.reverse();
    return paged(
      found.map((each) => world.toApi(each, params)),
      params,
    );
  }

  const routes: Route[] = [
    [
      "chats",
      "GET /im/v1/chats",
      (params) =>
        paged(
          [...world.rooms.values()].filter(({ person }) => !person).map(({ id }) => ({ chat_id: id })),
          params,
        ),
    ],
    ["list", "GET /im/v1/messages", list],
    [
      "get",
      "GET /im/v1/messages/:id",
      (params) => {
        const message = messageNamed(params.id);
        const inner = message.bundle.map((each) => ({ ...world.toApi(each, params), upper_message_id: message.id }));
        return { items: [world.toApi(message, params), ...inner] };
      },
    ],
    [
      "send",
      "POST /im/v1/messages",
      (params) => {
        const person = [ALICE, BOB].find(({ id }) => params.receive_id_type === "open_id" && id === params.receive_id);
        const room =
          params.receive_id_type === "chat_id" ? world.rooms.get(params.receive_id) : person && world.direct(person);
        return send(room, params);
      },
    ],
    [
      "send",
      "POST /im/v1/messages/:id/reply",
      (params) => send(messageNamed(params.id).room, params, messageNamed(params.id)),
    ],
    [
      "edit",
      "PUT /im/v1/messages/:id",
      ({ id, msg_type, content }) => {
        const message = ownMessage(id);
        check(
          message.type === "text" && msg_type === "text",
          230054,
          "This operation is not supported for this message type",
        );
        check(++message.edits <= 20, 230072, "The message has reached the number of times it can be edited");
        noted(Object.assign(message, { content: parseJson(content) }));
      },
    ],
    [
      "edit",
      "PATCH /im/v1/messages/:id",
      ({ id, content }) => {
        const message = ownMessage(id);
        check(message.card && !message.card.isSent, 230001, "This message is NOT a card that this route can change");
        message.card.json = parseCard(content);
        noted(message);
      },
    ],
    [
      "recall",
      "DELETE /im/v1/messages/:id",
      ({ id }) => {
        const { room } = ownMessage(id);
        room.messages = room.messages.filter((each) => each.id !== id);
        world.messages.delete(id);
      },
    ],
    [
      "react",
      "POST /im/v1/messages/:id/reactions",
      ({ id, reaction_type: { emoji_type } }) => {
        messageNamed(id).reactions.set(`r-${emoji_type}`, emoji_type);
        return { reaction_id: `r-${emoji_type}` };
      },
    ],
    [
      "unreact",
      "DELETE /im/v1/messages/:id/reactions/:reaction",
      ({ id, reaction }) => void messageNamed(id).reactions.delete(reaction),
    ],
    [
      "download",
      "GET /im/v1/messages/:id/resources/:key",
      ({ id, key, type }) => {
        check(JSON.stringify(messageNamed(id).content).includes(key), 234003, "File not in msg");
        check(key.startsWith(type === "image" ? "img" : "file"), 234001, "Invalid request param");
        return world.files.get(key)!.data;
      },
    ],
    [
      "upload",
      "POST /im/v1/files",
      ({ file_type, file_name: name }, files) => {
        check(file_type === "stream" && name && files.get("file")?.data.length, 234010, "File's size can't be 0");
        return { file_key: world.keep("file", { name, data: files.get("file")!.data }) };
      },
    ],
    [
      "upload",
      "POST /im/v1/images",
      ({ image_type }, files) => {
        check(
          image_type === "message" && inspectImage(files.get("image")!.data),
          234011,
          "Can't recognize the image format",
        );
        return { image_key: world.keep("img", files.get("image")!) };
      },
    ],
    ["createCard", "POST /cardkit/v1/cards", ({ data }) => register({ json: parseCard(data), sequence: 0 })],
    [
      "findCard",
      "POST /cardkit/v1/cards/id_convert",
      ({ message_id }) => {
        const { card } = ownMessage(message_id);
        check(card, 200740, "The message is no card");
        return register(card);
      },
    ],
    [
      "stream",
      "PUT /cardkit/v1/cards/:card/elements/:element/content",
      (params) =>
        changeCard(params, ({ json }) => {
          check(json.config.streaming_mode, 300309, "streaming mode is closed");
          const isIt = ({ tag, element_id }) => tag === "markdown" && element_id === params.element;
          check(params.content && json.body.elements.some(isIt), 300313, "The element does not exist");
          const elements = json.body.elements.map((each) => (isIt(each) ? { ...each, content: params.content } : each));
          return { ...json, body: { elements } };
        }),
    ],
    [
      "cardSettings",
      "PATCH /cardkit/v1/cards/:card/settings",
      (params) => changeCard(params, (card) => withStream(card, JSON.parse(params.settings).config.streaming_mode)),
    ],
    [
      "edit",
      "PUT /cardkit/v1/cards/:id",
      (params) => changeCard({ ...params, card: params.id }, () => parseCard(params.card.data)),
    ],
  ];

  /** As Feishu does after ten minutes, or when a stream has been idle. */
  const closeStreams = () => cards.forEach((card) => (card.json = withStream(card, false)));
  return { routes, pings, closeStreams };
}
