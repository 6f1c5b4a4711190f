-- sendwell:no-transaction
-- Each partition gets the definition of its parent's index. One that was added after the last migration has it already.
SELECT unnest(ARRAY[
  format('CREATE INDEX CONCURRENTLY IF NOT EXISTS record_%s_%s ON record_%1$s %3$s', number, name,
    substring(pg_get_indexdef(to_regclass('record_' || name)) FROM 'USING btree .*')),
  format('ALTER INDEX record_%2$s ATTACH PARTITION record_%1$s_%2$s', number, name)
]) AS statement
FROM partition, unnest(ARRAY['by_topic', 'by_schedule_key', 'by_caller', 'by_path']) AS name
WHERE NOT EXISTS (
  SELECT FROM pg_inherits JOIN pg_index ON indexrelid = inhrelid
  WHERE inhparent = to_regclass('record_' || name) AND indrelid = to_regclass('record_' || number)
);
