// What the gateway does about an edit of the config, beyond giving the next turn the new settings.
import { ownerOrigin } from "../assistant/access/roles.ts";
import type { LiveAssistant } from "../assistant/app.ts";
import { enabledChannels } from "../config/channels.ts";
import type { Config } from "../config/config.ts";
import type { ConfigWatch } from "../config/watch.ts";
import { describeError } from "../lib/errors.ts";
import type { Gateway } from "./gateway.ts";
import { connectionSettings, openChannel } from "./open-channel.ts";

/** An editor's save replaces the file, and it may be a link or on a network disk. Reading it works in every case. */
const LOOK_MS = 500;

export interface ConfigFollower {
  /** Resolves when the channels match the config. */
  idle(): Promise<void>;
  stop(): Promise<void>;
}

export function followConfig(assistant: LiveAssistant, watch: ConfigWatch, gateway: Gateway): ConfigFollower {
  const { db, log } = assistant;
  let connectedWith = channelSettings(assistant.config);
  let updating = Promise.resolve();

  function tellOwner(text: string): void {
    log.warn({}, text);
    const owner = ownerOrigin(assistant.config, db);
    if (owner) gateway.queue.frontend.post(owner, { kind: "notice", text });
  }

  /** Only a channel whose own settings have changed loses its connection. */
  async function updateChannels(): Promise<void> {
    const { config } = assistant;
    const [before, wanted] = [connectedWith, channelSettings(config)];
    connectedWith = wanted;
    for (const name of new Set([...before.keys(), ...wanted.keys()])) {
      if (before.get(name) === wanted.get(name)) continue;
      try {
        const channel = wanted.has(name) ? await openChannel(config, name, log) : undefined;
        await gateway.disconnect(name);
        if (channel) gateway.connect(channel);
      } catch (error) {
        // A channel that was connected goes on with its old settings.
        tellOwner(describeError(error));
      }
    }
  }

  function onEdit(previous: Config): void {
    log.info({}, "config reloaded");
    gateway.queue.stopRevoked();
    const added = assistant.config.findings.warnings.filter((warning) => !previous.findings.warnings.includes(warning));
    if (added.length > 0) tellOwner(`The new config is in force, but:\n${added.join("\n")}`);
    updating = updating.then(updateChannels).catch((error: unknown) => log.error({}, describeError(error)));
  }
  assistant.configListeners.add(onEdit);

  let seenProblem: string | undefined;
  let toldProblem: string | undefined;
  function look(): void {
    assistant.reload();
    const problem = watch.problem();
    // A problem that is gone by the next look was only a file that was half written.
    if (problem === seenProblem && problem !== toldProblem) {
      if (problem) tellOwner(`I keep the old settings. ${problem}`);
      toldProblem = problem;
    }
    seenProblem = problem;
  }
  const timer = setInterval(() => {
    try {
      look();
    } catch (error) {
      log.error({}, describeError(error));
    }
  }, LOOK_MS);

  return {
    idle: () => updating,
    stop() {
      clearInterval(timer);
      assistant.configListeners.delete(onEdit);
      return updating;
    },
  };
}

function channelSettings(config: Config): Map<string, string> {
  return new Map(enabledChannels(config).map((name) => [name, JSON.stringify(connectionSettings(config, name))]));
}
