-- What has come from Python nanobot. A row outlives what it stands for, so that what is deleted here stays deleted.
CREATE TABLE imported (key TEXT PRIMARY KEY, value INTEGER NOT NULL) STRICT, WITHOUT ROWID;
