// What the proxy knows about the command that a connection comes from.
import type { AccessRequest, Decision } from "../access.ts";
import type { StandIn } from "../grants.ts";
import type { AddressRule } from "./address-rule.ts";
import type { Trust } from "./trust.ts";

/** A host that a command connected to, or tried to. */
export interface Contact {
  host: string;
  /** The variable whose real value was sent there, and the skill that it is granted to. */
  key?: { name: string; skill?: string };
  refused?: true;
}

export interface Egress {
  rule: AddressRule;
  /** Whether the command has the open network. Private addresses then need no approval. */
  isOpen: boolean;
  /** nanobot's own environment, which may name a further proxy. */
  env: NodeJS.ProcessEnv;
  standIns: StandIn[];
  trust: Trust;
  ask(request: AccessRequest): Promise<Decision>;
  record(contact: Contact): void;
  /** Adds a remark to the next result that the model reads. With `ifFailed`, only to that of a failed command. */
  remark(text: string, options?: { ifFailed: boolean }): void;
}
