-- sendwell:no-transaction
-- A partition that was added after the last migration has these indexes already.
SELECT unnest(ARRAY[
  format('CREATE INDEX CONCURRENTLY IF NOT EXISTS record_%s_%s ON record_%1$s %3$s', number, name, definition),
  format('ALTER INDEX record_%2$s ATTACH PARTITION record_%1$s_%2$s', number, name)
]) AS statement
FROM partition, (VALUES
  ('by_event', '(event_id, created_at) WHERE event_id IS NOT NULL'),
  ('by_event_type', '(list_key(project_id, id, event_type), created_at) WHERE event_type IS NOT NULL'),
  ('by_tenant', '(list_key(project_id, id, tenant), created_at) WHERE tenant IS NOT NULL')
) AS wanted(name, definition)
WHERE NOT EXISTS (
  SELECT FROM pg_inherits JOIN pg_index ON indexrelid = inhrelid
  WHERE inhparent = to_regclass('record_' || name) AND indrelid = to_regclass('record_' || number)
);
