// The REST routes that a chat bot uses, with Discord's limits.
import { announce, openThread } from "./discord-chat.ts";
import type { Gateway } from "./discord-gateway.ts";
import {
  type AllowedMentions,
  BOT,
  type Command,
  type Component,
  FLAGS,
  mentioned,
  ROLES,
  type Room,
  type Shown,
  snowflake,
  USERS,
  type World,
} from "./discord-world.ts";
import { demand, hasLoneSurrogate, type Upload } from "./server.ts";

/** A call's JSON body and its query, with the ids in its path. */
export interface Params {
  channel?: string;
  message?: string;
  token?: string;
  content?: string;
  nonce?: string | number;
  enforce_nonce?: boolean;
  allowed_mentions?: AllowedMentions;
  message_reference?: { message_id: string; fail_if_not_exists?: boolean };
  components?: Component[];
  flags?: number;
  after?: string;
  before?: string;
  limit?: string;
  name?: string;
  type?: number;
  data?: Params;
  /** The body, when it is an array. */
  commands?: Command[];
  [field: string]: unknown;
}

/** The name in the log of calls, the method and path, and the work. */
export type Route = [name: string, pattern: string, work: (params: Params, files: Upload[]) => unknown];

function check(ok: unknown, problem: string): asserts ok {
  demand(ok, `Invalid Form Body: ${problem}`, 400, 50035);
}

function checkCommands(commands: Command[], limit: number): void {
  check(commands.length <= limit, `at most ${limit} commands or options`);
  check(new Set(commands.map(({ name }) => name)).size === commands.length, "names must be unique");
  for (const { name, description, options = [] } of commands) {
    check(/^[-_\p{L}\p{N}]{1,32}$/u.test(name) && name === name.toLowerCase(), `invalid name "${name}"`);
    check(description && description.length <= 100, `the description of "${name}" must be 1 to 100 in length`);
    checkCommands(options, 25);
  }
}

/** What a send or an edit changes. */
function changes(params: Params, uploads: Upload[], before?: Shown): Partial<Shown> {
  const { allowed_mentions: allowed } = params;
  const text = params.content ?? before?.text ?? "";
  const components = params.components ?? before?.components ?? [];
  const files = uploads.length ? uploads.map((file) => ({ ...file, id: snowflake() })) : (before?.files ?? []);
  check(text.length <= 2000, "content must be 2000 or fewer in length");
  demand(!hasLoneSurrogate(text), "The request body contains invalid JSON.", 400, 50109);
  demand(text.trim() || files.length || components.length, "Cannot send an empty message", 400, 50006);
  check(files.length <= 10, "at most 10 attachments");
  const sizes = uploads.map(({ data }) => data.length / 2 ** 20);
  demand(Math.max(...sizes) <= 20 && sizes.reduce((a, b) => a + b, 0) <= 25, "Request entity too large", 413, 40005);
  check(components.length <= 5 && components.every((row) => (row.components ?? []).length <= 5), "too many components");
  for (const { custom_id = "", url, label = "" } of components.flatMap((row) => row.components ?? [])) {
    check((url ?? custom_id) && custom_id.length <= 100 && label.length <= 80, "invalid button");
  }
  const allows = (kind: string) => !allowed || allowed.parse?.includes(kind);
  const pings = [
    ...(before?.pings ?? []),
    ...(allows("everyone") && /@(everyone|here)/.test(text) ? ["everyone"] : []),
    ...mentioned(text, USERS).filter((id) => allows("users") || allowed?.users?.includes(id)),
    ...mentioned(text, ROLES).filter((id) => allows("roles") || allowed?.roles?.includes(id)),
  ];
  const flags = (params.flags ?? before?.flags ?? 0) & ~FLAGS.loading;
  return { text, components, files, flags, pings, allowedMentions: allowed };
}

export function restRoutes(world: World, gateway: Gateway, settings: { interactionMs: number }): Route[] {
  function roomOf({ channel = "" }: Params): Room {
    const room = world.rooms.get(channel);
    demand(room, "Unknown Channel", 404, 10003);
    return room;
  }

  function interactionOf({ token = "" }: Params) {
    const interaction = world.interactions.get(token);
    demand(interaction?.callback, "Unknown Webhook", 404, 10015);
    return interaction;
  }

  function messageOf(params: Params): Shown {
    const { room, message } = params.token ? interactionOf(params) : { room: roomOf(params), message: undefined };
    const shown = room.messages.get((params.message === "@original" ? message?.id : params.message) ?? "");
    demand(shown, "Unknown Message", 404, 10008);
    return shown;
  }

  function post(room: Room, params: Params, files: Upload[]): Shown {
    const { message_reference: reference, allowed_mentions: allowed } = params;
    const nonce = params.nonce?.toString();
    check((nonce?.length ?? 0) <= 25, "nonce must be 25 or fewer in length");
    const twin = nonce && params.enforce_nonce && [...room.messages.values()].find((sent) => sent.nonce === nonce);
    if (twin) return twin;
    const quoted = room.messages.get(reference?.message_id ?? "");
    check(!reference || quoted || reference.fail_if_not_exists === false, "message_reference: Unknown message");
    const shown = world.add(room, BOT, { ...changes(params, files), nonce, replyTo: quoted?.id });
    if (quoted && (!allowed || allowed.replied_user)) shown.pings.push(quoted.author.id);
    announce(world, gateway, shown);
    return shown;
  }

  function edit(shown: Shown, params: Params, files: Upload[]) {
    demand(shown.author === BOT, "Cannot edit a message authored by another user", 403, 50005);
    return world.toApi(Object.assign(shown, changes(params, files, shown), { edits: shown.edits + 1 }));
  }

  function typing(params: Params) {
    roomOf(params).typing++;
  }

  function remove(params: Params) {
    const { channelId, id } = messageOf(params);
    world.rooms.get(channelId)!.messages.delete(id);
  }

  /** Newest first. With `after`, the page is the oldest messages after that id. */
  function history(params: Params) {
    const { after, before } = params;
    const limit = Number(params.limit ?? 50);
    check(limit >= 1 && limit <= 100, "limit must be between 1 and 100");
    const found = [...roomOf(params).messages.values()].filter(
      ({ id }) => (!after || BigInt(id) > BigInt(after)) && (!before || BigInt(id) < BigInt(before)),
    );
    return (after ? found.slice(0, limit) : found.slice(-limit)).reverse().map((shown) => world.toApi(shown));
  }

  function callback(params: Params, files: Upload[]) {
    const { type = 0, data = {}, token = "" } = params;
    const interaction = world.interactions.get(token);
    demand(!interaction?.callback, "Interaction has already been acknowledged.", 400, 40060);
    demand(
      interaction && performance.now() - interaction.at <= settings.interactionMs,
      "Unknown interaction",
      404,
      10062,
    );
    check(type === 4 || type === 5 || (interaction.message && (type === 6 || type === 7)), "invalid callback type");
    if (type === 4) interaction.message = post(interaction.room, data, files);
    if (type === 5) {
      interaction.message = world.add(interaction.room, BOT, { flags: (data.flags ?? 0) | FLAGS.loading });
    }
    if (type === 7) edit(interaction.message!, data, files);
    interaction.callback = type;
    const resource = { type, message: world.toApi(interaction.message!) };
    return params.with_response === "true" ? { interaction: { id: interaction.id, type: 2 }, resource } : undefined;
  }

  function followUp(params: Params, files: Upload[]) {
    const { room, message } = interactionOf(params);
    // The first follow-up to a deferred reply takes its place.
    if (message && message.flags & FLAGS.loading) return edit(message, params, files);
    return world.toApi(post(room, params, files));
  }

  function setCommands({ commands = [] }: Params) {
    checkCommands(commands, 100);
    world.commands = commands.map((command) => ({ ...command, type: 1, id: snowflake(), application_id: BOT.id }));
    return world.commands;
  }

  function userOf(id: unknown) {
    const user = id === "@me" ? BOT : world.users.get(String(id));
    demand(user, "Unknown User", 404, 10013);
    return user;
  }

  function startThread(params: Params) {
    check(params.name && params.name.length <= 100, "name must be 1 to 100 in length");
    return world.channelToApi(openThread(world, gateway, roomOf(params), params.name, params.message));
  }

  function activeThreads() {
    const threads = [...world.rooms.values()].filter(({ api }) => api.parent_id);
    return { threads: threads.map(world.channelToApi), members: [] };
  }

  const message = "/channels/:channel/messages/:message";
  const reply = "/webhooks/:application/:token/messages/:message";
  return [
    ["getUser", "GET /users/:user", ({ user }) => userOf(user)],
    ["createDM", "POST /users/@me/channels", (p) => world.channelToApi(world.direct(userOf(p.recipient_id)))],
    ["getChannel", "GET /channels/:channel", (p) => world.channelToApi(roomOf(p))],
    ["typing", "POST /channels/:channel/typing", typing],
    ["getMessages", "GET /channels/:channel/messages", history],
    ["createMessage", "POST /channels/:channel/messages", (p, files) => world.toApi(post(roomOf(p), p, files))],
    ["getMessage", `GET ${message}`, (p) => world.toApi(messageOf(p))],
    ["editMessage", `PATCH ${message}`, (p, files) => edit(messageOf(p), p, files)],
    ["deleteMessage", `DELETE ${message}`, remove],
    ["startThread", `POST ${message}/threads`, startThread],
    ["startThread", "POST /channels/:channel/threads", startThread],
    ["getActiveThreads", "GET /guilds/:guild/threads/active", activeThreads],
    ["getCommands", "GET /applications/:application/commands", () => world.commands],
    ["setCommands", "PUT /applications/:application/commands", setCommands],
    ["callback", "POST /interactions/:interaction/:token/callback", callback],
    ["followUp", "POST /webhooks/:application/:token", followUp],
    ["getReply", `GET ${reply}`, (p) => world.toApi(messageOf(p))],
    ["editReply", `PATCH ${reply}`, (p, files) => edit(messageOf(p), p, files)],
    ["deleteReply", `DELETE ${reply}`, remove],
  ];
}
