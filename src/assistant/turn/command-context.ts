// What a turn offers the tools that run commands: asking the owner for access, and the record of hosts.
import type { Skill } from "../../domain/skill.ts";
import { isAttended, type Work } from "../../domain/work.ts";
import type { Contact } from "../../sandbox/network/egress.ts";
import { confirmGrant, sourceOf } from "../../skills/grant-owner.ts";
import { recordContact, type StoredContact } from "../../store/contacts.ts";
import type { Database } from "../../store/database.ts";
import type { ToolContext } from "../../tools/define.ts";
import type { Assistant, Frontend } from "../assistant.ts";
import type { TurnContext } from "./context.ts";

/** A crawler may reach thousands of hosts. The keys that are sent are always recorded. */
const MAX_HOSTS_RECORDED = 200;

export function commandContextFor(
  assistant: Assistant,
  { conversation, policy }: TurnContext,
  work: Work,
  frontend: Frontend,
  loadedSkills: () => Skill[],
): Pick<ToolContext, "requestAccess" | "confirmGrants" | "contactRecorder"> {
  const { db } = assistant;
  const job = isAttended(work) ? undefined : "label" in work ? work.label : work.kind;

  const requestAccess: ToolContext["requestAccess"] = async (request, options) => {
    const requests = await import("../access/requests.ts");
    const asking = { assistant, frontend, origin: work.origin, policy, job, ...options };
    const decision = await requests.requestAccess(request, asking);
    if (request.kind === "network" && !decision.refusal) {
      policy.network = "open";
      conversation.update({ openNetwork: true });
    }
    return decision;
  };

  return {
    requestAccess,
    async confirmGrants(signal) {
      for (const skill of loadedSkills()) {
        const { askedToConfirm = [] } = conversation.state;
        if (!skill.isGrantSuspended || askedToConfirm.includes(skill.name)) continue;
        conversation.update({ askedToConfirm: [...askedToConfirm, skill.name] });
        const request = { kind: "skill", skill: skill.name, source: sourceOf(db, skill) } as const;
        const { refusal } = await requestAccess(request, { forTurn: true, signal });
        if (!refusal) await db.whenWritable(() => confirmGrant(db, skill));
      }
    },
    contactRecorder: (command) =>
      contactRecorder(db, {
        conversation: conversation.id,
        turn: conversation.turn,
        message: conversation.window.findLast(({ message }) => message.role === "assistant")?.id,
        command,
        skill: loadedSkills()[0]?.name,
      }),
  };
}

/** Stores each host and key of one command once. */
export function contactRecorder(
  db: Database,
  command: Omit<StoredContact, "host" | "key" | "refused">,
): (contact: Contact) => void {
  const seen = new Set<string>();
  return (contact) => {
    const { host, key, refused = false } = contact;
    if (seen.has(JSON.stringify(contact)) || (!key && seen.size >= MAX_HOSTS_RECORDED)) return;
    seen.add(JSON.stringify(contact));
    db.eventually(() =>
      recordContact(db, { ...command, skill: key?.skill ?? command.skill, host, key: key?.name, refused }),
    );
  };
}
