// Which screen is shown. It is kept in the address's fragment, as in #/skills/library/weather.
import { sharedValue } from "./shared-value.ts";

function read(): string[] {
  try {
    return location.hash.startsWith("#/") ? location.hash.slice(2).split("/").map(decodeURIComponent) : [];
  } catch {
    return [];
  }
}

export const route = sharedValue(read());
addEventListener("hashchange", () => route.set(read()));

export function href(...parts: (string | number)[]): string {
  return `#/${parts.map((part) => encodeURIComponent(String(part).toWellFormed())).join("/")}`;
}

export function go(...parts: string[]): void {
  location.hash = href(...parts);
}

/** As `go`, but Back does not return to the present address. */
export function redirect(...parts: string[]): void {
  history.replaceState(null, "", href(...parts));
  route.set(read());
}
