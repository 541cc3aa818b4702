-- Earlier rows count a file as read when only its first page was shown, so they are not carried over.
DROP TABLE readings;

-- What a conversation has been shown of a file. The fingerprint is of the file's bytes at that time, the encoding is
-- the one that they were read in, and the parts are a JSON list.
CREATE TABLE readings (
  conversation TEXT REFERENCES conversations ON DELETE CASCADE,
  path TEXT,
  fingerprint TEXT NOT NULL,
  encoding TEXT NOT NULL,
  parts TEXT NOT NULL,
  PRIMARY KEY (conversation, path)
) STRICT, WITHOUT ROWID;
