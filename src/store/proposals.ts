// Changes to skills that the assistant has drafted.
import type { Proposal, ProposalState } from "../domain/proposal.ts";
import type { Database } from "./database.ts";

/** What accepting writes. `before` is the fingerprint of the file that it replaces, and is absent for a new file. */
export interface ProposedFile {
  path: string;
  text: string;
  before?: string;
}

export interface StoredProposal extends Proposal {
  /** The skill's folder when it was drafted. Absent for a new skill. */
  folder?: string;
  /** Emptied once it is decided. */
  files: ProposedFile[];
}

export type NewProposal = Omit<StoredProposal, "id">;

export function addProposal(db: Database, { conversation, at, state, ...body }: NewProposal): number {
  const sql =
    "INSERT INTO skill_proposals (conversation, at, state, body) SELECT id, ?, ?, ? FROM conversations WHERE id = ?";
  const { changes, id } = db.run(sql, at, state, JSON.stringify(body), conversation);
  // The conversation may have been deleted while the draft was tested.
  return changes > 0 ? id : 0;
}

/** The newest first. */
export function allProposals(db: Database): StoredProposal[] {
  const rows = db.all<Pick<Proposal, "id" | "conversation" | "at" | "state"> & { body: string }>(
    "SELECT id, conversation, at, state, body FROM skill_proposals ORDER BY id DESC",
  );
  return rows.map(({ body, ...row }) => ({ ...(JSON.parse(body) as StoredProposal), ...row }));
}

export function countOpenProposals(db: Database): number {
  return db.get<{ count: number }>("SELECT count(*) AS count FROM skill_proposals WHERE state = 'open'")?.count ?? 0;
}

export function closeProposal(db: Database, id: number, state: ProposalState): void {
  db.run("UPDATE skill_proposals SET state = ?, body = json_set(body, '$.files', json('[]')) WHERE id = ?", state, id);
}

/** The open proposals that have not been put to the owner. */
export function unofferedProposals(db: Database): number[] {
  return db
    .all<{ id: number }>("SELECT id FROM skill_proposals WHERE state = 'open' AND NOT offered")
    .map(({ id }) => id);
}

export function markOffered(db: Database, id: number): void {
  db.run("UPDATE skill_proposals SET offered = 1 WHERE id = ?", id);
}

export function pruneProposals(db: Database, before: number): void {
  db.run("DELETE FROM skill_proposals WHERE state <> 'open' AND at < ?", before);
}
