// `nanobot onboard`: sets the bot up from flags, or starts the wizard when there are none.
import { isatty } from "node:tty";
import type { Command } from "commander";
import type { ChannelDefinition } from "../channels/definition.ts";
import { CHANNELS } from "../channels/registry.ts";
import { channelSettings } from "../config/channels.ts";
import { loadConfig, commandFor, type Config, type ConfigOptions } from "../config/config.ts";
import { UsageError } from "../lib/errors.ts";
import { ModelChoiceNeeded, nextStep, setUpModel, type NextStep } from "../manage/onboard.ts";
import {
  channelFlag,
  channelGuide,
  whoseCredentials,
  pairingSteps,
  prepareHome,
  setChannel,
  setTimezone,
  type ChannelChoice,
} from "../manage/setup.ts";
import { print, warn } from "./io.ts";
import { describeTimezone, inTermsOf } from "./setup-messages.ts";

/** The flags that were given. Those of the channels come from the registry. */
type Options = Partial<
  Record<"provider" | "apiKey" | "apiBase" | "workspaceId" | "model" | "timezone" | "guide", string>
>;

const EXAMPLES = `
With no flags it asks. A key or token is checked before it is saved, and '\${VAR}' is saved as it is.

Examples:
  nanobot onboard --api-key '\${ANTHROPIC_API_KEY}' --timezone Europe/Berlin
  nanobot onboard --provider ollama --model qwen3:8b`;

export function define(command: Command): void {
  command
    .option("--provider <name>", "anthropic, openai, openrouter, ollama, custom, …")
    .option("--api-key <key>", "the provider's key")
    .option("--api-base <url>", "the provider's address")
    .option("--workspace-id <id>", "for an Anthropic key that is not tied to one workspace")
    .option("--model <name>", "the model")
    .option("--timezone <zone>", "your time zone, such as Europe/Berlin")
    .option("--guide <channel>", "only show how to get a channel's credentials");
  for (const { name, setup } of CHANNELS) {
    for (const [key, field] of Object.entries(setup.fields)) {
      command.option(`${channelFlag(name, key)} <value>`, field?.help);
    }
  }
  command.addHelpText("after", EXAMPLES).action(() => run(command));
}

async function run(command: Command): Promise<void> {
  const { config: file, workspace, ...options } = command.optsWithGlobals<Options & ConfigOptions>();
  const [empty] = Object.entries(options).find(([, value]) => !value.trim()) ?? [];
  if (empty) throw new UsageError(`${flagOf(empty)} is empty. Is its variable set?`);
  if (options.guide) {
    const { howTo, toPaste } = channelGuide(options.guide.trim().toLowerCase());
    return print([howTo, toPaste].filter(Boolean).join("\n\n"));
  }
  const config = prepareHome({ config: file, workspace });
  config.findings.warnings.forEach(warn);
  if (Object.keys(options).length > 0 || !isatty(0) || !isatty(1)) return followFlags(config, options);
  const wanted = await (await import("./wizard.ts")).runWizard(config);
  if (wanted === "gateway") await (await import("./gateway.ts")).runGateway({ config: file });
  if (wanted === "console") await (await import("./console.ts")).openConsole({ config: file });
}

function flagOf(option: string): string {
  return `--${option.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
}

/** A step that fails does not hold up the others. */
async function followFlags(config: Config, options: Options): Promise<void> {
  const attempt = (step: Promise<void>): Promise<void> =>
    step.catch((error: unknown) => {
      warn(`Not saved: ${inTermsOf("flag", config, error)}`);
      process.exitCode = error instanceof UsageError ? 2 : 1;
    });
  if (options.provider ?? options.apiKey ?? options.apiBase ?? options.workspaceId ?? options.model) {
    await attempt(modelStep(config, options));
  }
  if (options.timezone) await attempt(zoneStep(config, options.timezone));
  for (const channel of CHANNELS) {
    const { name } = channel;
    const choice = channelChoice(channel, options);
    const again = Object.keys(options).length === 0 && channelSettings(config, name).enabled;
    if (Object.values(choice).some(Boolean) || again) await attempt(channelStep(config, name, choice));
  }
  print(`Config: ${config.paths.config}\nWorkspace: ${config.paths.workspace}`);
  // A running gateway follows the zone by itself.
  if (Object.keys(options).join() === "timezone") return;
  if (!process.exitCode) print(await describeNextStep(loadConfig({ config: config.paths.config })));
}

async function modelStep(config: Config, { provider, apiKey, apiBase, workspaceId, model }: Options): Promise<void> {
  const spec = await setUpModel(config, { provider, apiKey, apiBase, workspaceId, model }).catch((error: unknown) => {
    throw error instanceof ModelChoiceNeeded ? new UsageError(`Choose a model with --model. ${error.message}`) : error;
  });
  print(`${spec.id} works.`);
}

async function zoneStep(config: Config, typed: string): Promise<void> {
  print(describeTimezone(await setTimezone(config, typed)));
}

/** The values of one channel's flags, by their keys in the config. */
function channelChoice({ name, setup }: ChannelDefinition, options: Options): ChannelChoice {
  const byFlag = new Map(Object.entries(options).map(([option, value]) => [flagOf(option), value.trim()]));
  return Object.fromEntries(Object.keys(setup.fields).map((key) => [key, byFlag.get(channelFlag(name, key))]));
}

async function channelStep(config: Config, name: string, choice: ChannelChoice): Promise<void> {
  const bot = await setChannel(config, name, choice);
  print([`The ${name} ${whoseCredentials(name, bot)}.`, ...pairingSteps(config, name, bot)].join("\n"));
}

async function describeNextStep(config: Config): Promise<string> {
  const sentences: Record<NextStep, string> = {
    setUpModel: `Next, set up a model: ${commandFor(config, "onboard --provider NAME --api-key KEY")}`,
    none: "The running gateway uses these settings from the next message.",
    startGateway: `Next: ${commandFor(config, "gateway")}`,
    startChat: `Next: ${commandFor(config, "agent")}\nOr, to chat in your browser: ${commandFor(config, "console")}`,
  };
  return sentences[await nextStep(config)];
}
