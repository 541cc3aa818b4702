-- One row per indexed skill. A link can give one file several names. `sizes` counts the terms of each field.
CREATE TABLE indexed_skills (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  file TEXT NOT NULL,
  name TEXT NOT NULL,
  stamp TEXT NOT NULL,
  sizes TEXT NOT NULL,
  examples TEXT NOT NULL,
  UNIQUE (file, name)
) STRICT;

-- FTS5 only keeps the lists of skills by term. A token such as `tide_0_3` says that field 0 has "tide" three times.
CREATE VIRTUAL TABLE skill_terms USING fts5 (
  tokens, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '_'"
);
CREATE VIRTUAL TABLE skill_postings USING fts5vocab (skill_terms, instance);
CREATE TRIGGER forget_skill_terms AFTER DELETE ON indexed_skills BEGIN
  DELETE FROM skill_terms WHERE rowid = old.id;
END;
