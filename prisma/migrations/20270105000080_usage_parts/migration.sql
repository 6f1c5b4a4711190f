-- Part 0 is the row that holds a project to its plan. Without a plan, each connection counts in one of the other parts,
-- so that the project's commits do not wait for one another.
ALTER TABLE usage ADD part smallint NOT NULL DEFAULT 0, DROP CONSTRAINT usage_pkey, ADD PRIMARY KEY (project_id, month, part);

-- It violates a CHECK of `usage` past a limit of the plan. `unfinished` says whether the deliveries count as unfinished work.
-- Without a count of that work under the present limit, the project is taken to be full, which makes the caller count.
CREATE FUNCTION charge(payer text, in_month timestamptz, amount integer, unfinished boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  monthly bigint;
  most integer;
BEGIN
  SELECT monthly_requests, max_unfinished INTO monthly, most FROM project WHERE id = payer;
  IF monthly IS NULL AND most IS NULL THEN
    INSERT INTO usage (project_id, month, part, used) VALUES (payer, in_month, 1 + pg_backend_pid() % 16, amount)
    ON CONFLICT (project_id, month, part) DO UPDATE SET used = usage.used + amount;
    RETURN;
  END IF;
  INSERT INTO usage (project_id, month, used) VALUES (payer, in_month, 0) ON CONFLICT DO NOTHING;
  UPDATE usage SET used = used + amount,
    allowed = monthly - (SELECT coalesce(sum(used), 0) FROM usage WHERE project_id = payer AND month = in_month AND part > 0),
    max_unfinished = CASE WHEN unfinished OR (max_unfinished = most AND unfinished_offset IS NOT NULL) THEN most END,
    unfinished_offset = CASE WHEN NOT unfinished THEN unfinished_offset - amount
      WHEN max_unfinished = most THEN coalesce(unfinished_offset, most) ELSE most END
  WHERE project_id = payer AND month = in_month AND part = 0;
END $$;

-- Ends a transaction whose writes were decided on rows that have changed since. Its caller then decides again.
CREATE FUNCTION abort_as_stale() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  RAISE 'Another commit came first, so this one will be made again' USING ERRCODE = 'SW001';
END $$;
