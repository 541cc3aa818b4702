// Connects the channels to the inbox, and the outbox to the channels.
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { admittedPeople, originOf, roleOf } from "../assistant/access/roles.ts";
import type { SkillListener, Assistant, Frontend, Queue } from "../assistant/assistant.ts";
import { admit } from "../assistant/queue/admission.ts";
import { clearAbandonedWork } from "../assistant/queue/owners.ts";
import { openQueue } from "../assistant/queue/queue.ts";
import { releasePostponedRuns } from "../assistant/schedule/hooks.ts";
import { downloadAttachment } from "../channels/download.ts";
import { escapeId, isTerminal, type Address, type Channel, type Input, type Listener } from "../domain/channel.ts";
import { carriesSecret } from "../domain/chat-commands.ts";
import type { Health } from "../domain/health.ts";
import { MAX_WEB_FILE_BYTES, WEB_CHANNEL } from "../domain/web-chat.ts";
import type { Reply } from "../domain/work.ts";
import { HOUR_MS } from "../lib/durations.ts";
import { describeError } from "../lib/errors.ts";
import type { Logger } from "../lib/log.ts";
import { pruneOldData } from "../manage/housekeeping.ts";
import { cursorsOf, saveCursor } from "../store/cursors.ts";
import { takeReceipt } from "../store/inbox.ts";
import { recordMove } from "../store/moved-chats.ts";
import { addToOutbox, waitingChats } from "../store/outbox.ts";
import { OWNER_ONLY, createApprovals, type Approvals } from "./approvals.ts";
import { withCallers, type OpenRequests } from "./callers-frontend.ts";
import { pausingForStore, stayConnected, type ChannelHealth } from "./connection.ts";
import { openDelivery, type Delivery } from "./delivery.ts";
import { healthOf } from "./health.ts";
import { menuKeeper } from "./menu.ts";
import { openWebChannel, type WebChannel } from "./web-channel.ts";

/** Commands wake the gateway when they store something for it. This is for one that was killed before it could. */
const SWEEP_MS = 10_000;
const SKILLS_MS = 60_000;
const HOUSEKEEPING_MS = HOUR_MS;
/** What a stop gives running turns, and then unsent replies. The rest is for the next start. */
export const DRAIN_MS = 3000;
const FLUSH_MS = 2000;

export interface Gateway {
  queue: Queue;
  /** The console's chat, with the way in for its messages and for the answers to its questions. */
  web: WebChannel & Pick<Listener, "receive" | "press"> & Pick<Approvals, "openButtons">;
  /** The API's requests that wait for an answer. */
  requests: OpenRequests;
  channels(): Channel[];
  connect(channel: Channel): void;
  /** The channel's unsent replies stay in the outbox. Nothing happens if it is not connected. */
  disconnect(name: string): Promise<void>;
  /** Acts on what another process has stored. */
  wake(): void;
  health(): Health;
  stop(): Promise<void>;
}

/** One connected channel. */
interface Link {
  delivery: Delivery;
  health: ChannelHealth;
  stopReceiving(): void;
  /** Gives unsent replies a moment, and ends. */
  close(): Promise<void>;
}

/** Starting is also how a crash is recovered from: whatever the inbox and the outbox hold is taken up. */
export function startGateway(assistant: Assistant, channels: Channel[]): Gateway {
  const { db, log } = assistant;
  const links = new Map<string, Link>();
  const approvals = createApprovals();
  const web = openWebChannel(assistant);
  const deliveryFor = (channel: string): Pick<Delivery, "wake" | "watch"> | undefined =>
    channel === WEB_CHANNEL ? web : links.get(channel)?.delivery;
  const channelAt = (address: Address): Channel | undefined => links.get(address.channel)?.delivery.channel;

  const wakeChat = (chat: string): void => deliveryFor(chat.split(":")[0] ?? "")?.wake(chat);
  db.outboxListeners.add(wakeChat);
  /** For what another process or an earlier start has put in the outbox, and what has waited for its channel. */
  const deliverWaiting = (): void => waitingChats(db).forEach(wakeChat);

  const frontend: Frontend = {
    post({ address, byOwner }, reply, closes) {
      // A job from the terminal has no chat until an owner has one.
      if (isTerminal(address)) return;
      db.eventually(() => addToOutbox(db, address, reply, { closes, byOwner }));
    },
    watch: (entry) => deliveryFor(entry.work.origin.address.channel)?.watch(entry) ?? { show() {}, end() {} },
    async ask(origin, question, signal, options) {
      const { address } = origin;
      if (isTerminal(address)) return "absent";
      const post = (reply: Reply): void => queue.frontend.post(origin, reply);
      return approvals.ask(question, {
        address,
        post,
        signal,
        waitMs: channelAt(address)?.limits.answerMs,
        ...options,
      });
    },
    async download(address, attachment, signal) {
      if (address.channel === WEB_CHANNEL) return web.download(attachment);
      const channel = channelAt(address);
      if (!channel) throw new Error(`the ${address.channel} channel is off`);
      return downloadAttachment(channel, attachment, signal);
    },
    maxUploadBytes: (address) =>
      address.channel === WEB_CHANNEL ? MAX_WEB_FILE_BYTES : (channelAt(address)?.limits.uploadBytes ?? 0),
  };
  const requests: OpenRequests = new Map();
  const queue: Queue = openQueue(
    assistant,
    withCallers(assistant, frontend, requests, () => queue),
  );

  /** Who is let in is decided by the config file as it is at that moment. */
  const listenerFor = (name: string): Omit<Listener, "alive"> => ({
    receive(input) {
      assistant.reload();
      admit(assistant, queue, name, input, approvals);
      if (carriesSecret(input.text) || input.quotesSecret) runChore(() => deleteSecret(name, input), log);
    },
    press(sender, data) {
      assistant.reload();
      const isOwner = roleOf(assistant.config, db, name, sender) === "owner";
      return isOwner ? approvals.press(data) : OWNER_ONLY;
    },
    moved: (from, to) => db.durably(() => recordMove(db, name, from, to)),
    admits: (sender) => roleOf(assistant.config, db, name, sender) !== undefined,
    people: () => admittedPeople(assistant.config, db, [name]).map(({ sender, chat }) => ({ id: sender.id, chat })),
    cursors: () => cursorsOf(db, name),
    saveCursor: (key, value) => db.eventually(() => saveCursor(db, name, key, value)),
  });

  /** Takes a message with a key in it out of the chat, or else asks its sender to. */
  async function deleteSecret(name: string, input: Input): Promise<void> {
    const { address, sender } = input;
    const role = roleOf(assistant.config, db, name, sender);
    // The console has never shown the key.
    if (!role || name === WEB_CHANNEL) return;
    const cannot = "I cannot delete your message here. Please delete it yourself, since it holds a key.";
    const deleteInput = channelAt(address)?.deleteInput;
    const text = deleteInput ? await deleteInput(input).catch(() => cannot) : cannot;
    db.eventually(() => {
      // The platform may offer the message again.
      if (!text || !takeReceipt(db, `secret:${name}:${escapeId(input.id)}`)) return;
      frontend.post(originOf(address, sender, role), { kind: "notice", text });
    });
  }

  function link(channel: Channel): void {
    const [receiving, sending] = [new AbortController(), new AbortController()];
    setMaxListeners(0, sending.signal);
    const delivery = openDelivery(assistant, channel, sending.signal);
    const health: ChannelHealth = { sendProblem: delivery.problem };
    const updateMenu = menuKeeper(channel, log);
    const onSkills: SkillListener = (skills, audience) => (audience === "private" ? updateMenu(skills) : undefined);
    assistant.skillListeners.add(onSkills);
    const connection = stayConnected(
      pausingForStore(channel, db),
      listenerFor(channel.name),
      health,
      log,
      receiving.signal,
    );
    links.set(channel.name, {
      delivery,
      health,
      stopReceiving: () => receiving.abort(),
      async close() {
        receiving.abort();
        assistant.skillListeners.delete(onSkills);
        await Promise.race([Promise.all([connection, delivery.idle()]), sleep(FLUSH_MS, undefined, { ref: false })]);
        sending.abort();
      },
    });
  }

  async function disconnect(name: string): Promise<void> {
    await links.get(name)?.close();
    links.delete(name);
  }

  function wake(): void {
    queue.stopRevoked();
    releasePostponedRuns(assistant, Date.now());
    queue.resume();
    deliverWaiting();
    clearAbandonedWork(assistant);
  }
  const refreshSkills = (): Promise<unknown> => assistant.refreshSkills("private");

  channels.forEach(link);
  const timers = [
    repeat(wake, SWEEP_MS, log),
    repeat(refreshSkills, SKILLS_MS, log),
    repeat(() => pruneOldData(assistant.config, db), HOUSEKEEPING_MS, log),
  ];

  return {
    queue,
    requests,
    web: { ...web, ...listenerFor(WEB_CHANNEL), openButtons: approvals.openButtons },
    channels: () => [...links.values()].map(({ delivery }) => delivery.channel),
    connect(channel) {
      link(channel);
      runChore(deliverWaiting, log);
      runChore(refreshSkills, log);
    },
    disconnect,
    wake,
    health: () => healthOf(new Map([...links].map(([name, { health }]) => [name, health])), assistant.secrets.mask),
    async stop() {
      timers.forEach(clearInterval);
      for (const { stopReceiving } of links.values()) stopReceiving();
      await queue.close(DRAIN_MS);
      await Promise.all([...links.keys()].map(disconnect));
      db.outboxListeners.delete(wakeChat);
    },
  };
}

/** Runs a chore as soon as the present work is over, and logs its failure. */
function runChore(chore: () => unknown, log: Logger): void {
  sleep(0)
    .then(chore)
    .catch((error: unknown) => log.error({}, describeError(error)));
}

function repeat(chore: () => unknown, everyMs: number, log: Logger): NodeJS.Timeout {
  runChore(chore, log);
  return setInterval(runChore, everyMs, chore, log);
}
