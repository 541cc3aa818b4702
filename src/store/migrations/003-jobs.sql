-- `due_at` is NULL while a job is paused, and once a one-off job has fired.
CREATE TABLE jobs (id TEXT PRIMARY KEY, due_at INTEGER, job TEXT NOT NULL) STRICT;
CREATE INDEX jobs_by_due_time ON jobs (due_at);

-- The latest runs of each job.
CREATE TABLE job_runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
  status TEXT NOT NULL,
  run TEXT NOT NULL
) STRICT;
CREATE INDEX job_runs_by_job ON job_runs (job, id);
CREATE INDEX job_runs_by_status ON job_runs (status);

CREATE TABLE heartbeat (due_at INTEGER NOT NULL, failures INTEGER NOT NULL) STRICT;
INSERT INTO heartbeat VALUES (0, 0);

-- A terminal's inbox ends with it, so this is all that would be left of its subagents.
CREATE TABLE terminal_tasks (id TEXT PRIMARY KEY, conversation TEXT NOT NULL, task TEXT NOT NULL) STRICT;
