ALTER TABLE api_key ADD expires_at timestamptz, ADD last_used_at timestamptz;

DROP VIEW delivery;
ALTER TABLE record ADD api_key_id text COLLATE "C", ADD tracestate text;

CREATE VIEW delivery AS
SELECT record.*, split_part(url, '/', 1) || '//' || split_part(url, '/', 3) AS origin, state.*
FROM record, state_of(record.project_id, record.id, record.partition) AS state;

-- The next migration builds it on each partition, without blocking writes.
CREATE INDEX record_by_api_key ON ONLY record (list_key(project_id, id, api_key_id), created_at) WHERE api_key_id IS NOT NULL;
