-- sendwell:no-transaction
-- A partition that was added after the last migration has this index already.
SELECT unnest(ARRAY[
  format('CREATE INDEX CONCURRENTLY IF NOT EXISTS record_%s_by_api_key ON record_%1$s (list_key(project_id, id, api_key_id), created_at) WHERE api_key_id IS NOT NULL', number),
  format('ALTER INDEX record_by_api_key ATTACH PARTITION record_%s_by_api_key', number)
]) AS statement
FROM partition
WHERE NOT EXISTS (
  SELECT FROM pg_inherits JOIN pg_index ON indexrelid = inhrelid
  WHERE inhparent = 'record_by_api_key'::regclass AND indrelid = to_regclass('record_' || number)
);
