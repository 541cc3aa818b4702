// Imports the people whom Python nanobot approved by pairing.
import { directAddress, originOf, roleOf } from "../../assistant/access/roles.ts";
import { findChannel } from "../../channels/registry.ts";
import type { Sender } from "../../domain/channel.ts";
import type { Database } from "../../store/database.ts";
import { changeAudience, conversationsOf, findImported, markImported } from "../../store/imports.ts";
import { listJobs, saveJob } from "../../store/jobs.ts";
import { findPerson, savePerson, setRole, type Role } from "../../store/people.ts";
import type { ImportContext } from "./context.ts";
import { fieldsOf, readJson, stringOf } from "./files.ts";

/** Gives each approved person the role. Someone who was imported before and has been revoked since stays revoked. */
export function importPeople(context: ImportContext, file: string, role: Role): void {
  const { approved, pending } = fieldsOf(readJson(file));
  for (const [channel, entries] of Object.entries(fieldsOf(approved))) {
    for (const entry of [entries].flat()) {
      context.db.transaction(() => importPerson(context, channel, stringOf(entry), role));
    }
  }
  if (Object.keys(fieldsOf(pending)).length > 0) {
    context.report.left.push({
      what: "Pairing requests that were never approved",
      why: "a new message gets a new code",
    });
  }
}

export function importPerson({ config, db, report }: ImportContext, channel: string, entry: string, role: Role): void {
  const rules = findChannel(channel)?.ids;
  const [written = "", username] = entry.split("|");
  const id = rules?.parseUser(written);
  if (id === undefined) {
    const why = rules ? "that is not a user's id" : `there is no ${channel} channel here`;
    return void report.left.push({ what: `The approved user ${channel}:${entry}`, why });
  }
  const key = `person:${channel}:${id}`;
  const person = findPerson(db, channel, id);
  const sender = person?.sender ?? { id, name: username ?? id, username };
  const isNew = findImported(db, key) === undefined;
  markImported(db, key);
  const changes = person?.role ? person.role === "guest" && role === "owner" : isNew;
  if (!changes) {
    report.alreadyHere++;
    return;
  }
  if (!person) savePerson(db, channel, sender, undefined);
  setRole(db, channel, id, role);
  if (person?.role) promote(db, channel, sender);
  report.people.push({ channel, id, role: roleOf(config, db, channel, sender) ?? role });
}

/** An owner who first came over as a guest keeps their imported chat, and their jobs. */
function promote(db: Database, channel: string, sender: Sender): void {
  const { audience } = originOf(directAddress(channel, sender.id, undefined), sender, "guest");
  for (const id of conversationsOf(db, audience)) {
    if (findImported(db, `end:${id}`) !== undefined) changeAudience(db, id, audience, "private");
  }
  for (const job of listJobs(db)) {
    const { address, sender: maker } = job.origin;
    if (address.channel === channel && maker.id === sender.id) {
      saveJob(db, { ...job, origin: originOf(address, maker, "owner") });
    }
  }
}
