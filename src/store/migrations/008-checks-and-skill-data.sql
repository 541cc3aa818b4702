-- The whole of a check's output, where the job itself holds only its two ends. The next output is compared with it.
CREATE TABLE check_outputs (
  job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
  fingerprint TEXT NOT NULL,
  text TEXT NOT NULL,
  PRIMARY KEY (job, fingerprint)
) STRICT;

-- Beats in a row that failed because of an outage. Unlike `failures`, they never pause the heartbeat.
ALTER TABLE heartbeat ADD COLUMN outages INTEGER NOT NULL DEFAULT 0;

-- The files in a skill's folder that have turned out to be its data, and not its instructions.
CREATE TABLE skill_data (path TEXT NOT NULL, file TEXT NOT NULL, PRIMARY KEY (path, file)) STRICT, WITHOUT ROWID;
