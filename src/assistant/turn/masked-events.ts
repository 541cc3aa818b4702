import type { TurnEvent } from "../../agent/loop.ts";
import type { Secrets } from "../../config/secrets.ts";

/** Passes events on with the streamed text masked. What could be the start of a secret waits for what follows it. */
export function maskedEvents(secrets: Secrets, show: (event: TurnEvent) => void): (event: TurnEvent) => void {
  let held = "";
  return (event) => {
    if (event.type === "retry") held = "";
    if (event.type === "text" || event.type === "message") {
      const text = held + (event.type === "text" ? event.delta : "");
      const settled = event.type === "text" ? secrets.settled(text) : text.length;
      held = text.slice(settled);
      if (settled > 0) show({ type: "text", delta: secrets.mask(text.slice(0, settled)) });
    }
    if (event.type !== "text") show(event);
  };
}
