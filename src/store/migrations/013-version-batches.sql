-- The versions that one turn, or one tidying of memory, has made share a batch, and are undone together.
ALTER TABLE versions ADD COLUMN batch TEXT;
