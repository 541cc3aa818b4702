-- The person whom a user name in `allowFrom` stands for: the first who was seen with it. `name` is in lower case.
CREATE TABLE user_names (
  channel TEXT NOT NULL,
  name TEXT NOT NULL,
  id TEXT NOT NULL,
  PRIMARY KEY (channel, name)
) STRICT, WITHOUT ROWID;
