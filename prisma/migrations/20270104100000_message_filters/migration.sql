-- The path of a normalised http or https URL. It starts at the first slash after the eighth character.
-- An index computes this for every message, so it avoids a regular expression.
CREATE FUNCTION url_path(url text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN split_part(split_part(substr(url, 8 + strpos(substr(url, 9), '/')), '?', 1), '#', 1);

-- These serve the filters that only QStash messages have. The next migration builds them without blocking writes.
CREATE INDEX record_by_topic ON ONLY record (list_key(project_id, id, details ->> 'topicName'), created_at)
  WHERE kind = 'message' AND details ->> 'topicName' IS NOT NULL;
CREATE INDEX record_by_schedule_key ON ONLY record (list_key(project_id, id, details ->> 'scheduleId'), created_at)
  WHERE kind = 'message' AND details ->> 'scheduleId' IS NOT NULL;
CREATE INDEX record_by_caller ON ONLY record (list_key(project_id, id, details ->> 'callerIp'), created_at)
  WHERE kind = 'message' AND details ->> 'callerIp' IS NOT NULL;
CREATE INDEX record_by_path ON ONLY record (list_key(project_id, id, url_path(url)), created_at)
  WHERE kind = 'message';
