// Notices edits to the config file, and tells a finished edit from a broken or half-written one.
import { describeError } from "../lib/errors.ts";
import { readConfigText, type Config, type ConfigOptions } from "./config.ts";
import { configPath } from "./paths.ts";

export interface ConfigWatch {
  /** Reads the file, and calls `adopt` if it holds a new config. Returns whether that config is now in force. */
  check(adopt: (config: Config) => void): boolean;
  /** Why the file, as it was last read, is not in force. */
  problem(): string | undefined;
}

/** `load` reads the config again in the way that `first` was read. It throws if the result cannot be used. */
export function watchConfig(first: Config, options: ConfigOptions, load: () => Config): ConfigWatch {
  // Not `first.paths.config`: if the file is a link, the link may be pointed elsewhere.
  const file = configPath(options.config);
  let inForce = first.text;
  let seen = first.text;
  let problem: string | undefined;

  function check(adopt: (config: Config) => void): boolean {
    const text = readConfigText(file);
    if (text === inForce) problem = undefined;
    if (text === seen) return false;
    seen = text;
    if (text === inForce) return false;
    const config = text?.trim() ? load() : undefined;
    // Editors empty or remove a file for a moment while they save it. The defaults would lift every restriction.
    if (!config?.text?.trim()) throw new Error(`The config ${file} is ${text === undefined ? "missing" : "empty"}.`);
    adopt(config);
    [inForce, seen, problem] = [config.text, config.text, undefined];
    return true;
  }

  return {
    check(adopt) {
      try {
        return check(adopt);
      } catch (error) {
        problem = describeError(error);
        return false;
      }
    },
    problem: () => problem,
  };
}
