-- Who runs an entry: the gateway, one terminal, or nobody yet. See store/inbox.ts.
ALTER TABLE inbox ADD COLUMN owner TEXT NOT NULL DEFAULT 'gateway';
DROP INDEX inbox_by_lane;
CREATE INDEX inbox_by_lane ON inbox (lane, owner, id);
CREATE INDEX inbox_of_others ON inbox (owner) WHERE owner != 'gateway';

-- The subagents of terminals that have ended become notes, which their conversations get with their next message.
INSERT INTO inbox (lane, work, at, owner)
SELECT conversation,
       json_object('kind', 'note', 'origin', json(task -> 'origin'), 'text', coalesce(task ->> 'report',
         'The task "' || (task ->> 'label') ||
         '" was interrupted when nanobot stopped, and may be partly done. No report will come.')),
       unixepoch() * 1000,
       'nobody'
FROM terminal_tasks ORDER BY rowid;
DROP TABLE terminal_tasks;

-- A run by hand is asked for over the control socket. Nobody waits for these any more.
UPDATE job_runs SET status = 'stopped', run = json_set(run, '$.status', 'stopped') WHERE status = 'asked';
