-- What has been learned about models, as JSON. All of it can be found out again.
CREATE TABLE model_cache (
  key TEXT PRIMARY KEY,
  value TEXT NOT NULL,
  saved_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- 1 when no price is listed for the model, so that `dollars` is a cautious guess.
ALTER TABLE requests ADD COLUMN estimated INTEGER NOT NULL DEFAULT 0;
