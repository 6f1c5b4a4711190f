ALTER TABLE project ADD max_unfinished integer;

ALTER TABLE usage ADD max_unfinished integer, ADD unfinished_offset bigint, ADD recount_at timestamptz,
  ADD CONSTRAINT usage_within_unfinished CHECK (used + coalesce(unfinished_offset, 0) <= max_unfinished);
