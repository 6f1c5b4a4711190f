-- sendwell:no-transaction
-- Rows that have yet to fall due stand apart, so that both ends of a group's line are one descent away.
-- The last condition always holds. It keeps the planner from using this index for a query that does not name the expression.
CREATE INDEX CONCURRENTLY IF NOT EXISTS work_group_position
  ON work (project_id, group_key, queue, (CASE WHEN status = 'scheduled' AND due_at = first_due_at THEN 1 ELSE 0 END), first_due_at, id)
  WHERE group_key IS NOT NULL AND CASE WHEN status = 'scheduled' AND due_at = first_due_at THEN 1 ELSE 0 END >= 0;
DROP INDEX CONCURRENTLY IF EXISTS work_group_order;
