// The logging interface, and the choice between a real logger and a silent one.

type Write = (fields: Record<string, unknown>, message: string) => void;

export type Logger = Record<"debug" | "info" | "warn" | "error", Write>;
export type LogLevel = keyof Logger | "silent";

const ignore: Write = () => {};

export const silentLogger: Logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** Logs go to stderr. At the level "silent", the default for `agent -m`, pino is not even loaded. */
export async function openLogger(level: LogLevel, mask: (text: string) => string): Promise<Logger> {
  if (level === "silent") return silentLogger;
  const { stderrLogger } = await import("./log-stderr.ts");
  return stderrLogger(level, mask);
}
