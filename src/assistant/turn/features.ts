// What the manual cannot know: whether web search and voice notes are on in this installation, and how to turn them on.
import { commandFor, type Config } from "../../config/config.ts";
import { describeError } from "../../lib/errors.ts";
import { endpoints, findMissingSetting } from "../../models/resolve.ts";
import { TRANSCRIBERS, transcriptionModel } from "../../models/transcribe.ts";
import { findEngine } from "../../tools/web/engines.ts";

interface Feature {
  isOn: boolean;
  /** For the owner. It may name their providers and paths. */
  detail: string;
}

/** The model reads this below the built-in skill `manual`. Guests and groups learn only what is on and off. */
export function describeFeatures(config: Config, forOwner: boolean): string {
  const features = { "Web search": webSearch(config), "Voice notes": voiceNotes(config) };
  const lines = Object.entries(features).map(([name, { isOn, detail }]) => {
    const more = forOwner ? detail : isOn ? "" : "Only the owner can turn it on.";
    return `- ${name}: ${isOn ? "on" : "off"}. ${more}`.trim();
  });
  return ["In this installation, now:", ...lines].join("\n");
}

function webSearch(config: Config): Feature {
  const set = (words: string): string => `\`${commandFor(config, `config set ${words}`)}\``;
  if (!config.tools.web.enable) {
    return {
      isOn: false,
      detail: `All web tools are off. On the machine, ${set("tools.web.enable true")} turns them on.`,
    };
  }
  const { engine, problem } = findEngine(config);
  if (engine) return { isOn: true, detail: `It uses ${engine.name}.` };
  if (problem) return { isOn: false, detail: `It is only half set up. On the machine: ${problem}.` };
  const ways = `${set("tools.web.search.apiKey KEY")} with a key from Brave Search or Tavily, or ${set("tools.web.search.baseUrl URL")} with a SearXNG server`;
  return {
    isOn: false,
    detail: `It takes one command on the machine, and no restart: ${ways}. web_fetch works without it.`,
  };
}

function voiceNotes(config: Config): Feature {
  let problem = "";
  try {
    const model = transcriptionModel(config);
    const missing = model && findMissingSetting(config, model.endpoint);
    if (model && !missing) return { isOn: true, detail: `They go to ${model.id}.` };
    if (missing) problem = `${missing.problem} `;
  } catch (error) {
    problem = `${describeError(error)} `;
  }
  const ready = endpoints(config).filter((each) => Object.hasOwn(TRANSCRIBERS, each.key) && each.apiKey);
  const commands = ready.map(({ key }) => `\`/config set transcription.provider ${key}\``);
  const fix =
    ready.length > 0
      ? `A provider that transcribes has a key already, so sending ${commands.join(" or ")} here turns them on.`
      : `They need a key for one of ${Object.keys(TRANSCRIBERS).join(", ")}. Set it on the machine, as in \`${commandFor(config, "config set providers.groq.apiKey KEY")}\`, and then send \`/config set transcription.provider groq\`.`;
  return { isOn: false, detail: problem + fix };
}
