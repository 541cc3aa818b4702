-- The conversations of API clients. `history` is the hash of the messages that a client sends to go on with one. It is
-- NULL while a request is being answered there, and after one that has failed.
CREATE TABLE api_chats (
  conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
  history TEXT,
  used_at INTEGER NOT NULL
) STRICT;
CREATE INDEX api_chats_by_history ON api_chats (history);
