// What a command can be given beyond its sandbox, if the owner agrees. assistant/access/requests.ts asks them.

/** `skill` is the one that a secret is granted to. A secret from `allowedEnvKeys` has none. */
export type AccessRequest =
  | { kind: "path"; path: string; write: boolean }
  /** A private address, as an entry of `tools.ssrfWhitelist`. */
  | { kind: "host"; host: string }
  /** The machine's own network, with no proxy in between. */
  | { kind: "network" }
  /** One command outside the sandbox. */
  | { kind: "command"; command: string; cwd: string }
  /** To send a secret to a host. */
  | { kind: "key"; name: string; skill?: string; host: string }
  /** To give commands a secret's real value. */
  | { kind: "raw"; name: string; skill?: string }
  /** To give a skill the secrets of another that had its name. */
  | { kind: "skill"; skill: string; source: string };

export interface Decision {
  /** Present if the answer is no. It tells the model why, and what it can do next. */
  refusal?: string;
}

/** The same for two requests that ask for the same thing. */
export function requestKey(request: AccessRequest): string {
  return JSON.stringify(request, Object.keys(request).toSorted());
}
