-- Embeddings, all by the one model that the cursor `embeddings` names. See store/vectors.ts.

-- A long message has a vector for each of its parts.
CREATE TABLE message_vectors (
  message INTEGER NOT NULL REFERENCES said ON DELETE CASCADE,
  vector BLOB NOT NULL
) STRICT;
CREATE INDEX message_vectors_by_message ON message_vectors (message);

ALTER TABLE said ADD COLUMN is_embedded INTEGER NOT NULL DEFAULT 0;
CREATE INDEX said_to_embed ON said (audience = 'private', message) WHERE NOT is_embedded;

-- `fingerprint` is that of the text which was embedded.
CREATE TABLE skill_vectors (file TEXT NOT NULL, fingerprint TEXT NOT NULL, vector BLOB NOT NULL, UNIQUE (file)) STRICT;
CREATE TRIGGER forget_skill_vector AFTER DELETE ON indexed_skills BEGIN
  DELETE FROM skill_vectors WHERE file = old.file;
END;
