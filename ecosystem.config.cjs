// pm2 start ecosystem.config.cjs
// For a second bot: NANOBOT_CONFIG=~/work/config.json pm2 start ecosystem.config.cjs
const { resolve } = require("node:path");

const config = process.env.NANOBOT_CONFIG && resolve(process.env.NANOBOT_CONFIG);

module.exports = {
  apps: [
    {
      name: config ? `nanobot${config.replace(/\.json$/, "").replace(/[^\p{L}\p{N}_]/gu, "-")}` : "nanobot",
      // pm2 takes a script whose path has a space for a shell command, so this one is relative.
      cwd: __dirname,
      script: "dist/nanobot.js",
      // pm2's wrapper for Node would keep a gateway that has failed to start alive, and call it online.
      interpreter: "none",
      args: config ? ["gateway", "--config", config] : ["gateway"],
      // A bot's token can be polled by only one process.
      exec_mode: "fork",
      instances: 1,
      exp_backoff_restart_delay: 500,
      // 2 is a fault in the config, which no restart cures.
      stop_exit_codes: [2],
      // The gateway takes up to 5 s to finish its turns and send their replies, and ends its own commands.
      kill_timeout: 15_000,
      treekill: false,
    },
  ],
};
