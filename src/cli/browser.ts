// Opens an address in the user's browser, where there is one.
import { spawn } from "node:child_process";

/** The link has been printed, so a failure needs no message. */
export function openInBrowser(url: string): void {
  const { DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION } = process.env;
  const isMac = process.platform === "darwin";
  if (SSH_CONNECTION || !(isMac || DISPLAY || WAYLAND_DISPLAY)) return;
  spawn(isMac ? "open" : "xdg-open", [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
