-- What the console's chat shows. The console is its own chat platform, so this is what another platform would keep.
CREATE TABLE web_chats (
  conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
  title TEXT,
  -- The id of the last message that has been looked at for tool calls, and of the last item that the owner has seen.
  steps_to INTEGER NOT NULL DEFAULT 0,
  read_to INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Items are only ever added. `key` is the id that the browser gave to a message, so that one sent twice is stored once.
CREATE TABLE web_items (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  conversation TEXT NOT NULL REFERENCES web_chats ON DELETE CASCADE,
  key TEXT UNIQUE,
  at INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX web_items_by_chat ON web_items (conversation, id);

-- Copies of the files in a chat. `conversation` is NULL for an upload whose message has not been sent.
CREATE TABLE web_files (
  id TEXT PRIMARY KEY,
  conversation TEXT REFERENCES web_chats ON DELETE CASCADE,
  at INTEGER NOT NULL,
  name TEXT NOT NULL,
  bytes BLOB NOT NULL
) STRICT;
CREATE INDEX web_files_by_chat ON web_files (conversation);
