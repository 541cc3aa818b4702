-- Commands that went on after their tool call. `reason` says why one was cut off, until the model has been told.
CREATE TABLE processes (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  lane TEXT NOT NULL,
  number INTEGER NOT NULL,
  command TEXT NOT NULL,
  reason TEXT
) STRICT;

-- A host that a command connected to, or a key that was sent there. `message` holds the command's call.
CREATE TABLE contacts (
  conversation TEXT NOT NULL,
  turn INTEGER,
  message INTEGER,
  at INTEGER NOT NULL,
  command TEXT NOT NULL,
  skill TEXT,
  host TEXT NOT NULL,
  key TEXT,
  refused INTEGER NOT NULL
) STRICT;
CREATE INDEX contacts_by_conversation ON contacts (conversation, turn);

-- A job's check has contacts and no conversation, so these are not foreign keys.
CREATE TRIGGER forget_commands AFTER DELETE ON conversations BEGIN
  DELETE FROM contacts WHERE conversation = old.id;
  DELETE FROM processes WHERE lane = old.id;
END;

-- Which skill the secrets under a name in skills.entries belong to.
CREATE TABLE grant_owners (name TEXT PRIMARY KEY, source TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- The fingerprints of the secrets that have been masked in all that was stored before they were known.
CREATE TABLE masked_secrets (fingerprint TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- The folders that commands have been able to write, and so to put a link in. Before `until`, any may have been one.
CREATE TABLE command_folders (folder TEXT PRIMARY KEY, until INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO command_folders SELECT '/', max(ended_at) FROM command_times HAVING count(*) > 0;
