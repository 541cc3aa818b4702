-- The data of messages' images, so that reading a conversation does not read its photos. `position` is the image's
-- place in the message's content, where a block with its type and size remains.
CREATE TABLE images (
  message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
  position INTEGER NOT NULL,
  base64 TEXT NOT NULL,
  PRIMARY KEY (message, position)
) STRICT;

INSERT INTO images
SELECT messages.id, block.key, block.value ->> 'base64'
FROM messages, json_each(body, '$.content') AS block
WHERE instr(body, '"type":"image"') AND block.value ->> 'type' = 'image';

UPDATE messages SET body = json_set(body, '$.content', json((
  SELECT json_group_array(json(iif(
    value ->> 'type' = 'image',
    json_set(json_remove(value, '$.base64'), '$.size', length(value ->> 'base64')),
    value
  )) ORDER BY key)
  FROM json_each(body, '$.content')
)))
WHERE id IN (SELECT message FROM images);
