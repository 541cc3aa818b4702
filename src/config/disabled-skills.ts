import { readConfigText, parseSettings, type Config } from "./config.ts";

/** The one setting that a running process follows, so that `skills disable` counts from the next message. */
export function followDisabledSkills(config: Config): () => string[] {
  let names = config.agents.defaults.disabledSkills;
  let seen = config.text;
  return () => {
    try {
      const text = readConfigText(config.paths.config);
      if (text !== undefined && text !== seen) {
        seen = text;
        names = parseSettings(text, config.paths.config, config.env)[0].agents.defaults.disabledSkills;
      }
    } catch {
      // The file is being edited. What it last said stands, and the next start reports what is wrong with it.
    }
    return names;
  };
}
