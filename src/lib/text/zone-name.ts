// Reads the name of a time zone as a person or a model typed it.
import { UsageError } from "../errors.ts";
import { clip } from "./clip.ts";
import { didYouMean } from "./suggest.ts";

/** What people mean by an abbreviation. `Intl` would pick one zone without a word: Chicago for CST, Dhaka for BST. */
const ABBREVIATIONS: [names: RegExp, zones: string][] = [
  [/^CST$/i, "Asia/Shanghai, America/Chicago or America/Havana"],
  [/^IST$/i, "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem"],
  [/^BST$/i, "Europe/London or Asia/Dhaka"],
  [/^AST$/i, "America/Halifax or Asia/Riyadh"],
  [/^PST$/i, "America/Los_Angeles or Asia/Manila"],
  [/^M[SD]?T$/i, "America/Denver or America/Phoenix"],
  [/^E[SD]?T$/i, "America/New_York"],
  [/^CD?T$/i, "America/Chicago"],
  [/^PD?T$/i, "America/Los_Angeles"],
  [/^JST$/i, "Asia/Tokyo"],
  [/^KST$/i, "Asia/Seoul"],
  [/^AE[SD]?T$/i, "Australia/Sydney or Australia/Brisbane"],
];
/** The short names that IANA itself lists, and that follow summer time as their users expect. */
const PLAIN_SHORT_NAME = /^([CEMW]ET|PRC|ROK|ROC|GB|NZ)$/i;
const CITY_ZONE = /^(Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)(\/[A-Z][a-z][\w-]*)+$/;

/** The zone's IANA name, in its proper letter case. Throws a UsageError for what is no zone, or could be several. */
export function parseZone(typed: string): string {
  const name = typed.trim().replace(/\s+/g, "_");
  if (/^((Etc\/)?(UTC|GMT)([+-]0+(:00)?)?|Z)$/i.test(name)) return "UTC";
  // The list is quicker to ask than a formatter is to build.
  const listed = Intl.supportedValuesOf("timeZone");
  if (listed.includes(name)) return name;

  const refuse = (cause: string): never => {
    throw new UsageError(`"${clip(typed.trim(), 60)}" ${cause}`);
  };
  if (/^(Etc\/)?(UTC|GMT)?_?[+-]_?\d/i.test(name)) {
    const sign = /^Etc/i.test(name) ? ", and its sign is the opposite of the usual one" : "";
    refuse(`is an offset, which knows no summer time${sign}. Give an IANA time zone, such as Asia/Shanghai.`);
  }
  if (/^[a-z]{1,3}T$/i.test(name) && !PLAIN_SHORT_NAME.test(name)) {
    const zones = ABBREVIATIONS.find(([names]) => names.test(name))?.[1] ?? "Europe/Berlin";
    refuse(`is an abbreviation, and those are ambiguous. Give an IANA time zone, such as ${zones}.`);
  }
  const resolved = resolveZone(name);
  // `Intl` answers with an older spelling for some cities, such as Asia/Calcutta for Asia/Kolkata.
  if (resolved) return CITY_ZONE.test(name) && resolved.toLowerCase() !== name.toLowerCase() ? name : resolved;
  const city = listed.find((zone) => zone.toLowerCase().endsWith(`/${name.toLowerCase()}`));
  const hint = city ? ` Did you mean ${city}?` : didYouMean(name, listed);
  return refuse(`is not an IANA time zone, such as Europe/Berlin.${hint}`);
}

/** The name that `Intl` has for a zone, with no check for ambiguity. Undefined when it knows no such zone. */
export function resolveZone(name: string): string | undefined {
  try {
    return new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}
