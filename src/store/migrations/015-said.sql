-- What people and the bot said in chats, as search needs it. See store/said.ts, which fills both tables when they are
-- empty after a migration.
CREATE TABLE said (
  message INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
  conversation TEXT NOT NULL,
  -- Counts up within the conversation, so that neighbours are found past any tool calls between them.
  position INTEGER NOT NULL,
  audience TEXT NOT NULL,
  at INTEGER NOT NULL,
  size INTEGER NOT NULL,
  asks INTEGER NOT NULL,
  speaker TEXT NOT NULL
) STRICT;
CREATE INDEX said_in_order ON said (conversation, position);
CREATE INDEX said_by_time ON said (audience, at);

-- FTS5 only keeps the lists of messages by term. The terms are made by lib/text/terms.ts.
DROP TRIGGER forget_words;
DROP TABLE message_words;
CREATE VIRTUAL TABLE message_words USING fts5 (
  tokens, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '_'"
);
CREATE TRIGGER forget_words AFTER DELETE ON said BEGIN
  DELETE FROM message_words WHERE rowid = old.message;
END;
