-- Times are milliseconds since 1970. Text from outside is stored as JSON, because the driver cuts TEXT at a NUL.

CREATE TABLE conversations (
  id TEXT PRIMARY KEY,
  audience TEXT NOT NULL,
  state TEXT NOT NULL,
  updated_at INTEGER NOT NULL
) STRICT;

-- The whole record. `turn` is the id of the message that began the turn.
CREATE TABLE messages (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
  audience TEXT NOT NULL,
  turn INTEGER,
  at INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX messages_by_conversation ON messages (conversation, id);

CREATE VIRTUAL TABLE message_words USING fts5 (words, content = '', contentless_delete = 1, tokenize = 'porter unicode61');
CREATE TRIGGER forget_words AFTER DELETE ON messages BEGIN
  DELETE FROM message_words WHERE rowid = old.id;
END;

-- Work that is accepted and not finished.
CREATE TABLE inbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  lane TEXT NOT NULL,
  work TEXT NOT NULL,
  at INTEGER NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  turn INTEGER
) STRICT;
CREATE INDEX inbox_by_lane ON inbox (lane, id);

-- The platforms' ids of recent messages: one that is offered again is not answered again.
CREATE TABLE receipts (key TEXT PRIMARY KEY, at INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  chat TEXT NOT NULL,
  conversation TEXT NOT NULL,
  letter TEXT NOT NULL,
  file BLOB,
  parts_sent INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX outbox_by_chat ON outbox (chat, id);

-- The message that shows a reply while it is being written, by the inbox entry that it answers. `message` is NULL
-- until the platform has said that it took it.
CREATE TABLE previews (
  entry INTEGER PRIMARY KEY,
  conversation TEXT NOT NULL,
  nonce TEXT NOT NULL,
  message TEXT,
  overtaken INTEGER NOT NULL DEFAULT 0
) STRICT;

-- How far each channel has read.
CREATE TABLE cursors (channel TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (channel, key)) STRICT, WITHOUT ROWID;

CREATE TABLE people (
  channel TEXT NOT NULL,
  id TEXT NOT NULL,
  sender TEXT NOT NULL,
  chat TEXT,
  role TEXT,
  seen_at INTEGER NOT NULL,
  PRIMARY KEY (channel, id)
) STRICT;

-- A code with no person is an invitation, which makes whoever sends it an owner.
CREATE TABLE pairing_codes (
  code TEXT PRIMARY KEY,
  channel TEXT NOT NULL,
  person TEXT,
  denied INTEGER NOT NULL DEFAULT 0,
  expires_at INTEGER NOT NULL
) STRICT;

-- One row per model request. `dollars` is NULL when the price is unknown.
CREATE TABLE requests (
  at INTEGER NOT NULL,
  conversation TEXT NOT NULL,
  turn INTEGER,
  job TEXT,
  by_guest INTEGER NOT NULL,
  model TEXT NOT NULL,
  input INTEGER NOT NULL,
  output INTEGER NOT NULL,
  cache_read INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  dollars REAL,
  ms INTEGER NOT NULL
) STRICT;
CREATE INDEX requests_by_time ON requests (at);
CREATE INDEX requests_by_turn ON requests (turn);

-- The budget is checked before every request, so its sum is kept ready.
CREATE TABLE daily_spend (day INTEGER PRIMARY KEY, dollars REAL NOT NULL, guest_dollars REAL NOT NULL) STRICT;

CREATE TABLE parsed_skills (path TEXT PRIMARY KEY, parsed TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE skill_loads (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
  audience TEXT NOT NULL,
  turn INTEGER,
  at INTEGER NOT NULL,
  skill TEXT NOT NULL,
  path TEXT NOT NULL DEFAULT '',
  via TEXT NOT NULL,
  request TEXT NOT NULL
) STRICT;
CREATE INDEX skill_loads_by_conversation ON skill_loads (conversation, turn);
CREATE INDEX skill_loads_by_audience ON skill_loads (audience, skill);

-- The content of a file when a conversation last saw it.
CREATE TABLE readings (
  conversation TEXT REFERENCES conversations ON DELETE CASCADE,
  path TEXT,
  fingerprint TEXT NOT NULL,
  PRIMARY KEY (conversation, path)
) STRICT, WITHOUT ROWID;

-- When the agent's commands ran. A link made at such a time is the agent's, not the user's.
CREATE TABLE command_times (started_at INTEGER NOT NULL, ended_at INTEGER NOT NULL) STRICT;
CREATE INDEX command_times_by_end ON command_times (ended_at);

-- The links in the workspace that are known to be the user's, each as its path, target and change time.
CREATE TABLE trusted_links (link TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
