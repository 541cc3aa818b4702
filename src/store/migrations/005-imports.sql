-- What has come from Python nanobot. A row outlives what it stands for, so that what is deleted here stays deleted.
CREATE TABLE imported (key TEXT PRIMARY KEY, value INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- Python nanobot does not always record whose a chat is. Such a chat is closed to everyone until work arrives in it,
-- and then belongs to the audience of that work.
CREATE TRIGGER claim_imported_chat AFTER INSERT ON inbox
WHEN EXISTS (
  SELECT 1 FROM conversations
  WHERE id IN (new.lane, 'python:' || new.lane) AND audience = 'guest:unclaimed:' || new.lane
)
BEGIN
  UPDATE messages SET audience = new.work ->> '$.origin.audience'
  WHERE conversation IN (new.lane, 'python:' || new.lane) AND audience = 'guest:unclaimed:' || new.lane;
  UPDATE conversations SET audience = new.work ->> '$.origin.audience'
  WHERE id IN (new.lane, 'python:' || new.lane) AND audience = 'guest:unclaimed:' || new.lane;
END;
