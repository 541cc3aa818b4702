-- The console's logins, and the one-time links that make them. `hash` is the SHA-256 of a key that is stored nowhere.
CREATE TABLE logins (
  id TEXT PRIMARY KEY,
  hash TEXT NOT NULL UNIQUE,
  browser TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  used_at INTEGER NOT NULL
) STRICT;

CREATE TABLE login_links (hash TEXT PRIMARY KEY, created_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
