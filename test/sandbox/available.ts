import { spawnSync } from "node:child_process";

export const works = (...argv: string[]) => spawnSync(argv[0], argv.slice(1)).status === 0;

// Asked of the machine, not of our probe: a broken probe must fail these tests, not skip them.
const addon = await import("@deepseek-ai/node-addon-system/landlock-run").catch(() => undefined);
export const available = {
  bubblewrap: works("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"),
  Landlock: addon !== undefined && addon.probe() !== "unusable" && works("perl", "-e", "1"),
};
