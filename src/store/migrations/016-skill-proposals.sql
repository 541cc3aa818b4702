-- Changes to skills that the assistant has drafted. One goes with the conversation that it came from.
CREATE TABLE skill_proposals (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
  at INTEGER NOT NULL,
  state TEXT NOT NULL,
  -- Whether it has been sent to the owner's chat.
  offered INTEGER NOT NULL DEFAULT 0,
  body TEXT NOT NULL
) STRICT;
