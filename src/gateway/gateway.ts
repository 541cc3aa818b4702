import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { admittedPeople, roleOf } from "../assistant/access/roles.ts";
import type { Assistant, Frontend, Queue } from "../assistant/assistant.ts";
import { admit } from "../assistant/queue/admission.ts";
import { openQueue } from "../assistant/queue/queue.ts";
import { retryBriefly } from "../channels/retry.ts";
import type { Address, Channel, Listener } from "../domain/channel.ts";
import type { Health } from "../domain/health.ts";
import { describeError } from "../lib/errors.ts";
import type { Logger } from "../lib/log.ts";
import { formatSize } from "../lib/text/format.ts";
import { pruneOldData } from "../manage/housekeeping.ts";
import { cursorsOf, saveCursor } from "../store/cursors.ts";
import { recordMove } from "../store/moved-chats.ts";
import { addToOutbox, chatOf, waitingChats } from "../store/outbox.ts";
import { createApprovals } from "./approvals.ts";
import { pausingForStore, stayConnected, type ChannelHealth } from "./connection.ts";
import { openDelivery, type Delivery } from "./delivery.ts";
import { healthOf } from "./health.ts";
import { menuKeeper } from "./menu.ts";

/** How soon the gateway notices what another process has put in the store. */
const SWEEP_MS = 500;
const MENU_MS = 60_000;
const HOUSEKEEPING_MS = 60 * 60_000;
/** What a stop gives running turns, and then unsent replies. The rest is for the next start. */
const DRAIN_MS = 3000;
const FLUSH_MS = 2000;

export interface Gateway {
  queue: Queue;
  health(): Health;
  stop(): Promise<void>;
}

/** Connects the channels to the inbox, and the outbox to the channels. Starting is also how a crash is recovered from. */
export function startGateway(parts: Assistant, channels: Channel[]): Gateway {
  const { config, db, log, secrets } = parts;
  const [receiving, sending] = [new AbortController(), new AbortController()];
  setMaxListeners(0, sending.signal);
  const menus = channels.map((channel) => menuKeeper(channel, log));
  const assistant: Assistant = {
    ...parts,
    async skills(audience) {
      const skills = await parts.skills(audience);
      if (audience === "private") for (const keep of menus) keep(skills);
      return skills;
    },
  };
  const deliveries = new Map<string, Delivery>(
    channels.map((channel) => [channel.name, openDelivery(assistant, channel, sending.signal)]),
  );
  const approvals = createApprovals();
  const deliveryFor = (address: Address): Delivery | undefined => deliveries.get(address.channel);

  const frontend: Frontend = {
    post({ address, byOwner }, reply, closes) {
      // A job from the terminal has no chat until an owner has one.
      if (address.channel === "cli") return;
      db.eventually(() => {
        addToOutbox(db, address, reply, { closes, byOwner });
        deliveryFor(address)?.wake(chatOf(address));
      });
    },
    watch: (entry) => deliveryFor(entry.work.origin.address)?.watch(entry) ?? { show() {}, end() {} },
    ask: (origin, command, signal) => approvals.ask((reply) => queue.frontend.post(origin, reply), command, signal),
    async download(address, attachment, signal) {
      const channel = deliveryFor(address)?.channel;
      if (!channel) throw new Error(`the ${address.channel} channel is off`);
      const limit = channel.limits.downloadBytes;
      if ((attachment.size ?? 0) > limit) {
        throw new Error(`it is larger than the ${formatSize(limit)} that I can receive here`);
      }
      return retryBriefly(() => channel.download(attachment, signal), signal);
    },
    maxUploadBytes: (address) => deliveryFor(address)?.channel.limits.uploadBytes ?? 0,
  };
  const queue = openQueue(assistant, frontend);

  const listenerFor = ({ name }: Channel): Omit<Listener, "alive"> => ({
    receive(input) {
      admit(assistant, queue, name, input);
      deliveryFor(input.address)?.wake(chatOf(input.address));
    },
    press: (sender, data) =>
      roleOf(config, db, name, sender) === "owner" ? approvals.press(data) : "Only the owner can answer this.",
    moved: (from, to) => db.durably(() => recordMove(db, name, from, to)),
    people: () => admittedPeople(config, db, [name]).map(({ sender, chat }) => ({ id: sender.id, chat })),
    cursors: () => cursorsOf(db, name),
    saveCursor: (key, value) => db.eventually(() => saveCursor(db, name, key, value)),
  });
  const health = new Map<string, ChannelHealth>();
  const connections = channels.map((channel) => {
    const own: ChannelHealth = { sendProblem: deliveries.get(channel.name)?.problem };
    health.set(channel.name, own);
    return stayConnected(pausingForStore(channel, db), listenerFor(channel), own, log, receiving.signal);
  });

  function sweep(): void {
    queue.resume();
    for (const chat of waitingChats(db)) deliveries.get(chat.split(":")[0] ?? "")?.wake(chat);
  }
  const timers = [
    repeat(sweep, SWEEP_MS, log),
    repeat(() => assistant.skills("private"), MENU_MS, log),
    repeat(() => pruneOldData(config, db), HOUSEKEEPING_MS, log),
  ];

  return {
    queue,
    health: () => healthOf(health, secrets.mask),
    async stop() {
      timers.forEach(clearInterval);
      receiving.abort();
      await queue.close(DRAIN_MS);
      const flushed = Promise.all([...connections, ...[...deliveries.values()].map((delivery) => delivery.idle())]);
      await Promise.race([flushed, sleep(FLUSH_MS, undefined, { ref: false })]);
      sending.abort();
    },
  };
}

/** Runs a chore as soon as the start is over, and then at intervals, whether or not it failed the last time. */
function repeat(chore: () => unknown, everyMs: number, log: Logger): NodeJS.Timeout {
  const run = (): void => {
    sleep(0)
      .then(chore)
      .catch((error: unknown) => log.error({}, describeError(error)));
  };
  run();
  return setInterval(run, everyMs);
}
