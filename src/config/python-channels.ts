// Python nanobot keeps some settings of its channels in other places. This moves them to where the schema has them.
import { foldKey, isRecord } from "../lib/text/keys.ts";

type Section = Record<string, unknown>;

const REWRITES: Record<string, (section: Section) => Section> = {
  "channels.slack": withDirectPolicy,
  "channels.feishu": (section) => withOneList(withMainInstance(section)),
};

/** The section at a path of the config, in our form. Nearly all are unchanged. */
export function fromPythonForm(path: string, section: Section): Section {
  return Object.hasOwn(REWRITES, path) ? (REWRITES[path]?.(section) ?? section) : section;
}

/** Takes a key out of a section, however it is spelled. */
function take(section: Section, key: string): [value: unknown, rest: Section] {
  const typed = Object.keys(section).find((each) => foldKey(each) === foldKey(key)) ?? key;
  const { [typed]: value, ...rest } = section;
  return [value, rest];
}

/** The people in `dm.allowFrom` join `allowFrom`. A bot that was open to all, with nobody listed, takes them as guests. */
function withDirectPolicy(section: Section): Section {
  if (!isRecord(section.dm)) return section;
  const [own, rest] = take(section, "allowFrom");
  const [direct, { policy, ...dm }] = take(section.dm, "allowFrom");
  const listed = [own ?? [], direct ?? []].flat();
  return { ...rest, dm, allowFrom: listed.length === 0 && policy === "open" ? ["*"] : listed };
}

/**
 * Python nanobot can run several apps, and its login writes even the first into `instances`. The first that is on
 * becomes the channel. Others that are on stay in the list, which is then reported as unsupported.
 */
function withMainInstance(section: Section): Section {
  const { instances, ...shared } = section;
  if (!Array.isArray(instances)) return section;
  const all = instances.filter(isRecord);
  const running = all.filter(({ enabled = shared.enabled }) => enabled === true);
  const { id: _id, ...main } = running[0] ?? all[0] ?? {};
  // A key beside the list wins, because `config set` and `onboard` write there. Python nanobot's blank defaults do not.
  const isBlank = take(shared, "appId")[0] === "";
  const [weaker, stronger] = isBlank ? [shared, main] : [main, shared];
  const kept = Object.keys(stronger).reduce((rest, key) => take(rest, key)[1], weaker);
  return { ...kept, ...stronger, ...(running.length > 1 && { instances: running.slice(1) }) };
}

/** When its login changes the app, Python nanobot empties the list of people under both of its spellings. */
function withOneList(section: Section): Section {
  const { allowFrom, allow_from: other, ...rest } = section;
  return allowFrom && other ? { ...rest, allowFrom: [allowFrom, other].flat() } : section;
}
