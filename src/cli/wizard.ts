// The questions that `nanobot onboard` asks at a terminal.
import { autocomplete, confirm, intro, isCancel, log, outro, password, select, text } from "@clack/prompts";
import { missingKey, type ChannelDefinition, type ChannelSettings } from "../channels/definition.ts";
import { CHANNELS, channelChoices } from "../channels/registry.ts";
import { channelSettings } from "../config/channels.ts";
import { commandFor, type Config } from "../config/config.ts";
import { userZone } from "../config/timezone.ts";
import { printable } from "../lib/text/printable.ts";
import {
  channelGuide,
  currentModel,
  endpointOf,
  obviousModel,
  pairingSteps,
  type ChannelChoice,
  type ProviderChoice,
  setChannel,
  setModel,
  setTimezone,
  usableModel,
  whoseCredentials,
  withoutSecrets,
} from "../manage/setup.ts";
import { gatewayState } from "../manage/status/channels.ts";
import { listModels } from "../models/check.ts";
import { KeyRefused, WorkspaceNeeded } from "../models/faults.ts";
import { type Endpoint, endpoints, findMissingSetting, requireAccess, resolveModel } from "../models/resolve.ts";
import { print } from "./io.ts";
import { describeTimezone, inTermsOf } from "./setup-messages.ts";

/** What was typed. Ctrl-C ends the program, with every finished step already saved. */
async function answer<T>(prompt: Promise<T>): Promise<Exclude<T, symbol>> {
  const value = await prompt;
  if (!isCancel(value)) return value as Exclude<T, symbol>;
  outro("Stopped. What was checked is saved; nanobot onboard goes on from there.");
  process.exit(130);
}

const typed = async (prompt: Promise<string | symbol | undefined>): Promise<string | undefined> =>
  (await answer(prompt))?.trim() || undefined;

const complain = (config: Config, error: unknown): void => log.error(printable(inTermsOf("prompt", config, error)));

/** For a first `nanobot agent`, which needs only a model. */
export async function offerSetup(config: Config): Promise<void> {
  if (!(await answer(confirm({ message: "No model is set up yet. Set one up now?" })))) {
    return requireAccess(config, resolveModel(config).endpoint);
  }
  await askForModel(config);
  outro(`Saved. To add ${channelChoices()}: ${commandFor(config, "onboard")}`);
}

async function askForModel(config: Config): Promise<void> {
  const current = usableModel(config);
  const keeps = current && (await answer(confirm({ message: printable(`Keep using ${current.id}?`) })));
  let kept = keeps ? current : undefined;
  let choice: ProviderChoice = { provider: currentModel(config)?.endpoint.key ?? "anthropic" };
  let correction: Partial<ProviderChoice> | undefined;
  for (;;) {
    if (correction) choice = { ...choice, ...correction };
    else if (!kept) choice = await askForProvider(config, choice);
    try {
      const endpoint = endpointOf(config, choice);
      const lack = findMissingSetting(config, endpoint);
      if (lack) throw new Error(lack.unset ? `${lack.problem} ${lack.unset} is not set.` : lack.problem);
      const model = kept?.name ?? (await askForName(config, endpoint));
      log.step("Checking…");
      const spec = await setModel(config, choice, model);
      return log.success(printable(`${spec.id} works.`));
    } catch (error) {
      complain(config, error);
      correction = await askForCorrection(error);
      kept = undefined;
    }
  }
}

/**
 * Asks for the one value that a failure blames, if there is one. A refused key is asked for at once because people paste
 * it again, and in the list of providers its letters would choose another.
 */
async function askForCorrection(failure: unknown): Promise<Partial<ProviderChoice> | undefined> {
  if (failure instanceof WorkspaceNeeded) {
    const workspaceId = await typed(text({ message: "The workspace id (empty goes back)" }));
    return workspaceId ? { workspaceId } : undefined;
  }
  if (!(failure instanceof KeyRefused)) return undefined;
  const apiKey = await typed(password({ message: "Paste the API key (empty goes back)" }));
  return apiKey ? { apiKey } : undefined;
}

/** What was typed in a failed attempt is offered again. */
async function askForProvider(config: Config, earlier: ProviderChoice): Promise<ProviderChoice> {
  const all = endpoints(config);
  const options = all.map((endpoint) => ({
    value: endpoint,
    label: endpoint.key === "custom" ? "Another OpenAI-compatible server" : printable(endpoint.title),
    hint: endpoint.local ? "on your own machine, no key" : undefined,
  }));
  const initialValue = all.find(({ key }) => key === earlier.provider);
  const endpoint = await answer(select({ message: "Which provider?", options, initialValue }));
  const { key: provider, local, keyVariable } = endpoint;
  const kept = provider === earlier.provider ? earlier : { provider };

  let { apiBase } = kept;
  if (!keyVariable) {
    const address = await typed(
      text({
        message: "Its address",
        initialValue: apiBase ?? endpoint.apiBase,
        placeholder: "http://127.0.0.1:8000/v1",
      }),
    );
    apiBase = endpoint.inConfig && address === endpoint.apiBase ? undefined : address;
  }
  // A local server is asked for its key only once it has failed without one.
  if (local && provider !== earlier.provider) return { provider, apiBase };
  const empty =
    (kept.apiKey ?? endpoint.apiKey) ? " (Enter keeps the one you have)" : keyVariable ? "" : " (Enter for none)";
  return {
    provider,
    apiBase,
    apiKey: (await typed(password({ message: `Paste the API key${empty}` }))) ?? kept.apiKey,
  };
}

async function askForName(config: Config, endpoint: Endpoint): Promise<string> {
  const obvious = obviousModel(config, endpoint);
  // A first key for Anthropic needs no further choice.
  if (obvious && endpoint.key === "anthropic" && !usableModel(config)) return obvious;
  log.step("Asking for its models…");
  const names = await withoutSecrets([endpoint.apiKey], listModels(config, endpoint)).catch((error: unknown) => {
    if (error instanceof WorkspaceNeeded) throw error;
    complain(config, error);
    return [];
  });
  if (names.length > 0) {
    const options = names.map((name) => ({ value: name, label: printable(name) }));
    const initialValue = names.find((name) => name === obvious);
    const chosen = await typed(autocomplete({ message: "Which model?", options, initialValue, maxItems: 8 }));
    if (chosen) return chosen;
  }
  const name = await typed(text({ message: "The model's name (empty goes back)", initialValue: obvious }));
  if (name) return name;
  throw new Error("No model was chosen.");
}

/** Returns whether the channel works. */
async function askForChannel(config: Config, channel: ChannelDefinition): Promise<boolean> {
  const { name } = channel;
  const saved = channelSettings(config, name);
  if (missingKey(channel, saved) !== undefined) {
    const { howTo, toPaste } = channelGuide(name);
    log.info(howTo);
    // The wizard's frame would be copied with it.
    if (toPaste) print(`\n${toPaste}\n`);
  }
  // After a failure nothing is offered to be kept, so that Enter is the way out.
  for (let kept: ChannelSettings | undefined = saved; ; kept = undefined) {
    const choice = await askForFields(channel, kept);
    if (!choice) return false;
    try {
      log.step("Checking…");
      const bot = await setChannel(config, name, choice);
      log.success(printable(`The ${whoseCredentials(name, bot)}.`));
      for (const step of pairingSteps(config, name, bot)) log.info(printable(step));
      return true;
    } catch (error) {
      complain(config, error);
    }
  }
}

/** Undefined when the user skips the channel, by leaving out a required value. */
async function askForFields(
  channel: ChannelDefinition,
  kept: ChannelSettings | undefined,
): Promise<ChannelChoice | undefined> {
  const choice: ChannelChoice = {};
  for (const [key, field] of Object.entries(channel.setup.fields)) {
    if (!field || field.flagOnly) continue;
    const saved = kept?.[key];
    if (field.type === "yesNo") {
      choice[key] = String(await answer(confirm({ message: field.label, initialValue: saved === true })));
      continue;
    }
    const hasValue = Array.isArray(saved) ? saved.length > 0 : saved !== undefined;
    const current = channel.secrets.includes(key) ? "the one you have" : printable(String(saved));
    const what = `the ${channel.label} ${field.label} (Enter ${hasValue ? `keeps ${current}` : "skips it"})`;
    const value = await typed(
      channel.secrets.includes(key) ? password({ message: `Paste ${what}` }) : text({ message: `Type ${what}` }),
    );
    if (value) choice[key] = value;
    else if (!hasValue && channel.required.includes(key)) return undefined;
  }
  return kept || Object.keys(choice).length > 0 ? choice : undefined;
}

/** A server's clock is often on UTC, so the machine's zone is only offered. */
async function askForZone(config: Config): Promise<void> {
  const offered = userZone(config);
  for (;;) {
    const message = `Your time zone, such as Europe/Berlin (Enter keeps ${offered})`;
    const zone = await typed(text({ message, placeholder: offered }));
    // With no zone in the config, a laptop's own is followed wherever it goes.
    if (!zone) return;
    try {
      return log.success(describeTimezone(await setTimezone(config, zone)));
    } catch (error) {
      complain(config, error);
    }
  }
}

/** Returns what the user wants started, if anything. */
export async function runWizard(config: Config): Promise<"gateway" | "console" | undefined> {
  intro("nanobot");
  await askForModel(config);
  await askForZone(config);
  const options: { value: ChannelDefinition[]; label: string }[] = [
    ...CHANNELS.map((channel) => ({ value: [channel], label: channel.label })),
    { value: CHANNELS, label: "Each in turn" },
    { value: [], label: "Not now" },
  ];
  let connected = false;
  for (const channel of await answer(select({ message: "Set up a chat app?", options }))) {
    connected = (await askForChannel(config, channel)) || connected;
  }

  if (!connected && (await answer(confirm({ message: "Chat in your browser now?" })))) {
    outro(`Saved. To open it another time: ${commandFor(config, "console")}`);
    return "console";
  }
  if (connected) log.info(`To chat and manage skills in your browser: ${commandFor(config, "console")}`);
  const { running } = await gatewayState(config);
  const starts = connected && !running && (await answer(confirm({ message: "Start the gateway now?" })));
  const gateway = commandFor(config, "gateway");
  if (starts) outro(`Ctrl-C stops it. To keep it running: ${commandFor(config, "gateway install-service")}`);
  else if (running) outro("Saved. The running gateway uses these settings from the next message.");
  else outro(`Saved in ${config.paths.config}. Next: ${connected ? gateway : commandFor(config, "agent")}`);
  return starts ? "gateway" : undefined;
}
