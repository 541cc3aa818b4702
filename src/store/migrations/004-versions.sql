-- A skill's folder, or a persona or memory file. `stamp` is that of the SKILL.md, and `signature` sums up the sizes and
-- change times of all its files: while they match the disk, nothing has to be read.
CREATE TABLE subjects (
  path TEXT PRIMARY KEY,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  stamp TEXT NOT NULL,
  signature TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- `tree` lists the files as JSON, and is empty for a subject that is gone. A draft was overwritten in its own turn.
-- `install` says, as JSON, which source a skill in this state goes back to.
CREATE TABLE versions (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  path TEXT NOT NULL REFERENCES subjects,
  number INTEGER NOT NULL,
  at INTEGER NOT NULL,
  origin TEXT NOT NULL,
  draft INTEGER NOT NULL DEFAULT 0,
  tree TEXT NOT NULL,
  install TEXT,
  UNIQUE (path, number)
) STRICT;

-- Each content once, for as long as a version uses it. The counts are apart, so that changing one rewrites no content.
CREATE TABLE contents (hash TEXT PRIMARY KEY, bytes BLOB NOT NULL) STRICT;
CREATE TABLE content_uses (hash TEXT PRIMARY KEY, uses INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE versions_size (bytes INTEGER NOT NULL) STRICT;
INSERT INTO versions_size VALUES (0);
