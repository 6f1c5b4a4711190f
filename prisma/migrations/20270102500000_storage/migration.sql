-- Splits the `delivery` table by lifetime: `record` is written once, `work` exists while a delivery is unfinished,
-- and `outcome` and `attempt` are appended. Indexes are built after the rows have been copied, which is much faster.

LOCK delivery, attempt, hold;
ALTER TABLE delivery RENAME TO old_delivery;
ALTER TABLE attempt RENAME TO old_attempt;
ALTER INDEX attempt_pkey RENAME TO old_attempt_pkey;
SET LOCAL maintenance_work_mem = '256MB';

-- Each row stands for one partition of `record`, `outcome` and `attempt`. New deliveries go to the highest number that
-- has started. A partition is chosen by this table and not by the clock, so an insert always finds one.
CREATE TABLE partition (number integer PRIMARY KEY, started_at timestamptz);

-- The tables have no foreign keys, because each would cost a trigger call for every row on the hot path.
-- Columns of fixed width come first, so that no space is lost to alignment.
CREATE TABLE record (
  created_at timestamptz NOT NULL,
  scheduled_at timestamptz,
  expires_at timestamptz,
  occurrence_at timestamptz,
  partition integer NOT NULL,
  kind delivery_kind NOT NULL,
  priority integer NOT NULL,
  revision integer NOT NULL DEFAULT 0,
  max_attempts integer NOT NULL,
  timeout_ms integer NOT NULL,
  backoff_initial_ms integer NOT NULL,
  backoff_max_ms integer NOT NULL,
  id text COLLATE "C" NOT NULL,
  project_id text COLLATE "C" NOT NULL,
  queue text COLLATE "C" NOT NULL,
  host text COLLATE "C" NOT NULL,
  method text NOT NULL,
  url text COLLATE "C" NOT NULL,
  content_type text,
  scheduled_as text,
  concurrency_key text COLLATE "C",
  dedupe_key text COLLATE "C",
  schedule_id text COLLATE "C",
  replayed_from text COLLATE "C",
  traceparent text,
  operation_id text COLLATE "C",
  user_id text COLLATE "C",
  original_request_id text COLLATE "C",
  parent_job_id text COLLATE "C",
  header_names jsonb,
  metadata jsonb,
  details jsonb,
  payload bytea NOT NULL
) PARTITION BY LIST (partition);

-- Ciphertext does not compress.
ALTER TABLE record ALTER payload SET STORAGE EXTERNAL;

-- Pages are filled less than half, and the columns that a claim changes come last. The claimed version of a row then
-- fits on the same page, and Postgres logs only the bytes that differ.
CREATE TABLE work (
  created_at timestamptz NOT NULL,
  due_at timestamptz(3) NOT NULL,
  first_due_at timestamptz(3) NOT NULL,
  expires_at timestamptz,
  started_at timestamptz,
  updated_at timestamptz,
  partition integer NOT NULL,
  priority integer NOT NULL,
  payload_bytes integer NOT NULL,
  revision integer NOT NULL DEFAULT 0,
  attempts_recorded integer NOT NULL DEFAULT 0,
  attempts_made smallint NOT NULL DEFAULT 0,
  crashes smallint NOT NULL DEFAULT 0,
  response_status smallint,
  id text COLLATE "C" NOT NULL,
  project_id text COLLATE "C" NOT NULL,
  queue text COLLATE "C" NOT NULL,
  origin text COLLATE "C" NOT NULL,
  group_key text COLLATE "C",
  dedupe_key text COLLATE "C",
  schedule_id text COLLATE "C",
  status delivery_status NOT NULL,
  claim_token integer,
  last_started_at timestamptz,
  claimed_by text COLLATE "C",
  is_limited boolean,
  cancel_reason text,
  CONSTRAINT work_state CHECK (
    status <= 'delivering'
    AND (status = 'delivering') = (claim_token IS NOT NULL)
    AND (status = 'delivering' OR cancel_reason IS NULL)
    AND (status <> 'blocked' OR group_key IS NOT NULL)
  )
) WITH (fillfactor = 45, autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0);

CREATE TABLE outcome (
  created_at timestamptz NOT NULL,
  finished_at timestamptz NOT NULL,
  due_at timestamptz NOT NULL,
  started_at timestamptz,
  last_started_at timestamptz,
  status_key bigint NOT NULL,
  response_key bigint,
  queue_key bigint,
  host_key bigint,
  partition integer NOT NULL,
  status delivery_status NOT NULL,
  attempts_recorded integer NOT NULL,
  duration_ms integer,
  attempts_made smallint NOT NULL,
  response_status smallint,
  id text COLLATE "C" NOT NULL,
  end_reason text,
  end_message text
) PARTITION BY LIST (partition);

CREATE TABLE attempt (
  started_at timestamptz NOT NULL,
  finished_at timestamptz NOT NULL,
  partition integer NOT NULL,
  sequence integer NOT NULL,
  number integer NOT NULL,
  response_status integer,
  succeeded boolean NOT NULL,
  delivery_id text COLLATE "C" NOT NULL,
  error text,
  excerpt text,
  location text,
  response_cut text,
  retry jsonb
) PARTITION BY LIST (partition);

-- Attaching a table that was made apart does not block reads or writes of its parent, as PARTITION OF would.
CREATE FUNCTION add_partition(new_number integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  parent text;
BEGIN
  INSERT INTO partition VALUES (new_number);
  FOREACH parent IN ARRAY ARRAY['record', 'outcome', 'attempt'] LOOP
    EXECUTE format('CREATE TABLE %1$s_%2$s (LIKE %1$s INCLUDING ALL)', parent, new_number);
    EXECUTE format('ALTER TABLE %1$s ATTACH PARTITION %1$s_%2$s FOR VALUES IN (%2$s)', parent, new_number);
  END LOOP;
END $$;

-- The lists' indexes hold this hash in place of three texts, which keeps them small. `id` may be just an id's prefix,
-- which tells the kind. A list checks each row that it finds, so a collision costs only time.
CREATE FUNCTION list_key(project_id text, id text, value text) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN hashtextextended(value COLLATE "C", hashtextextended(project_id COLLATE "C", ascii(id)));

-- Existing history is spread over up to six partitions by the time at which it finished, so that retention can drop
-- it piece by piece. Unfinished work goes to the newest.
CREATE TEMPORARY TABLE layout ON COMMIT DROP AS
SELECT first_at, greatest((now() - first_at) / 6, interval '1 day') AS span
FROM (SELECT least(min(finished_at), now()) AS first_at FROM old_delivery) AS history;

DO $$
DECLARE
  start timestamptz;
  next_number integer := 1;
BEGIN
  FOR start IN SELECT generate_series(first_at, greatest(first_at, now() - interval '1 minute'), span) FROM layout LOOP
    PERFORM add_partition(next_number);
    UPDATE partition SET started_at = start WHERE number = next_number;
    next_number := next_number + 1;
  END LOOP;
END $$;

CREATE TEMPORARY VIEW placed AS
SELECT *, greatest(1, width_bucket(coalesce(finished_at, 'infinity'), (SELECT array_agg(started_at ORDER BY number) FROM partition))) AS partition
FROM old_delivery;

CREATE FUNCTION pg_temp.report(step text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM old_delivery) THEN RAISE NOTICE '%', step; END IF;
END $$;

SELECT pg_temp.report(format('Step 1 of 5: copying %s deliveries', count(*))) FROM old_delivery;

INSERT INTO record (
  created_at, scheduled_at, expires_at, occurrence_at, partition, kind, priority, revision, max_attempts, timeout_ms,
  backoff_initial_ms, backoff_max_ms, id, project_id, queue, host, method, url, content_type, scheduled_as,
  concurrency_key, dedupe_key, schedule_id, replayed_from, traceparent, operation_id, user_id, original_request_id,
  parent_job_id, header_names, metadata, details, payload)
SELECT created_at, scheduled_at, expires_at, occurrence_at, partition, kind, priority, revision, max_attempts, timeout_ms,
  backoff_initial_ms, backoff_max_ms, id, project_id, queue, host, method, url, content_type, scheduled_as,
  nullif(concurrency_key, ''), dedupe_key, schedule_id, replayed_from, traceparent, operation_id, user_id, original_request_id,
  parent_job_id, header_names, metadata, details, payload
FROM placed;

SELECT pg_temp.report('Step 2 of 5: copying unfinished work');

-- Blocked rows are queued again. The first fetch that meets them blocks those that must still wait.
-- Claims keep their deliverer, which has stopped, so they are rescued like any other.
INSERT INTO work (
  created_at, due_at, first_due_at, expires_at, started_at, updated_at, partition, priority, payload_bytes, revision,
  attempts_recorded, attempts_made, crashes, response_status, id, project_id, queue, origin, group_key, dedupe_key,
  schedule_id, status, claim_token, last_started_at, claimed_by, is_limited, cancel_reason)
SELECT d.created_at, date_trunc('milliseconds', due_at), date_trunc('milliseconds', first_due_at), expires_at, started_at,
  d.updated_at, partition, priority, octet_length(payload), revision,
  attempts_recorded, attempts_made, crashes, response_status, id, d.project_id, d.queue, origin,
  CASE WHEN concurrency_key <> '' OR q.ordered THEN concurrency_key END, dedupe_key,
  schedule_id, CASE WHEN status = 'blocked' THEN 'queued' ELSE status END, CASE WHEN status = 'delivering' THEN 0 END,
  last_started_at, claimed_by, nullif(status = 'delivering', false), cancel_reason
FROM placed d LEFT JOIN queue q ON q.project_id = d.project_id AND q.name = d.queue
WHERE finished_at IS NULL;

SELECT pg_temp.report('Step 3 of 5: copying outcomes');

INSERT INTO outcome (
  created_at, finished_at, due_at, started_at, last_started_at, status_key, response_key, queue_key, host_key, partition,
  status, attempts_recorded, attempts_made, response_status, id, end_reason, end_message)
SELECT created_at, finished_at, due_at, started_at, last_started_at,
  list_key(project_id, id, status::text), list_key(project_id, id, response_status::text),
  CASE WHEN status <> 'succeeded' THEN list_key(project_id, id, queue) END,
  CASE WHEN status <> 'succeeded' THEN list_key(project_id, id, host) END, partition,
  status, attempts_recorded, attempts_made, response_status, id, end_reason, end_message
FROM placed WHERE finished_at IS NOT NULL;

SELECT pg_temp.report('Step 4 of 5: copying attempts');

INSERT INTO attempt (
  started_at, finished_at, partition, sequence, number, response_status, succeeded, delivery_id, error, excerpt, retry)
SELECT a.started_at, a.finished_at, partition, sequence, number, a.response_status, succeeded, delivery_id, error, excerpt, retry
FROM old_attempt a JOIN placed d ON d.id = a.delivery_id;

SELECT pg_temp.report('Step 5 of 5: building indexes');

DROP VIEW placed;
DROP FUNCTION pg_temp.report;
DROP TABLE old_delivery, old_attempt;

-- A plain request enters only the first two indexes of `work`. The others hold just the rows that their feature concerns.
ALTER TABLE work ADD PRIMARY KEY (status, project_id, id);
CREATE INDEX work_lane ON work (status, project_id, queue, origin, (-priority), due_at, id) WHERE status < 'delivering';
CREATE INDEX work_timer ON work (due_at) WHERE status = 'scheduled';
CREATE INDEX work_project_timer ON work (project_id, due_at) WHERE status = 'scheduled';
CREATE INDEX work_expiry ON work (expires_at) WHERE expires_at IS NOT NULL AND status < 'delivering';
CREATE INDEX work_running ON work (project_id, queue) WHERE is_limited;
CREATE INDEX work_running_group ON work (project_id, group_key, queue) WHERE status = 'delivering' AND group_key IS NOT NULL;
CREATE INDEX work_group_order ON work (project_id, group_key, queue, first_due_at, id)
  WHERE group_key IS NOT NULL AND status < 'delivering';
CREATE INDEX work_group_rank ON work (project_id, group_key, queue, (-priority), due_at, id)
  WHERE group_key IS NOT NULL AND status IN ('queued', 'blocked');
CREATE INDEX work_blocked ON work (project_id, group_key, queue) WHERE status NOT IN ('scheduled', 'queued', 'delivering');
CREATE UNIQUE INDEX work_dedupe ON work (project_id, dedupe_key, left(id, 3)) WHERE dedupe_key IS NOT NULL AND cancel_reason IS NULL;
CREATE INDEX work_schedule ON work (schedule_id) WHERE schedule_id IS NOT NULL;
CREATE INDEX work_retrying ON work (status, project_id, id) WHERE attempts_made > 0 OR response_status IS NOT NULL;

-- The lists' indexes end in the time of creation. It gives the same order as the id, and is a quarter of its size.
ALTER TABLE record ADD PRIMARY KEY (id, partition);
CREATE INDEX record_by_queue ON record (list_key(project_id, id, queue), created_at);
CREATE INDEX record_by_host ON record (list_key(project_id, id, host), created_at);
CREATE INDEX record_by_url ON record (list_key(project_id, id, url), created_at);
CREATE INDEX record_by_dedupe_key ON record (project_id, dedupe_key, created_at) WHERE dedupe_key IS NOT NULL;
CREATE INDEX record_by_schedule ON record (project_id, schedule_id, created_at) WHERE schedule_id IS NOT NULL;
CREATE INDEX record_by_operation ON record (project_id, operation_id, created_at) WHERE operation_id IS NOT NULL;
CREATE INDEX record_by_user ON record (project_id, user_id, created_at) WHERE user_id IS NOT NULL;
CREATE INDEX record_by_chain ON record (project_id, original_request_id, created_at) WHERE original_request_id IS NOT NULL;
CREATE INDEX record_by_parent ON record (project_id, parent_job_id, created_at) WHERE parent_job_id IS NOT NULL;
CREATE INDEX record_by_source ON record (replayed_from, id) WHERE replayed_from IS NOT NULL;
CREATE INDEX record_by_metadata ON record USING gin (metadata jsonb_path_ops) WHERE metadata IS NOT NULL;
CREATE UNIQUE INDEX record_occurrence ON record (schedule_id, occurrence_at, partition) WHERE occurrence_at IS NOT NULL;

ALTER TABLE outcome ADD PRIMARY KEY (id, partition);
CREATE INDEX outcome_by_status ON outcome (status_key, created_at);
CREATE INDEX outcome_by_response ON outcome (response_key, created_at) WHERE response_key IS NOT NULL;
CREATE INDEX outcome_by_queue ON outcome (queue_key, created_at) WHERE queue_key IS NOT NULL;
CREATE INDEX outcome_by_host ON outcome (host_key, created_at) WHERE host_key IS NOT NULL;
-- Only these rows can have finished much later than they were created.
CREATE INDEX outcome_long_lived ON outcome (status_key, created_at) WHERE finished_at - created_at > interval '1 hour';

ALTER TABLE attempt ADD PRIMARY KEY (delivery_id, sequence, partition);

-- A delivery has either an outcome or unfinished work. This gives whichever it has, in one shape.
CREATE FUNCTION state_of(of_project text, of_id text, of_partition integer) RETURNS TABLE (
  status delivery_status, attempts_made smallint, attempts_recorded integer, response_status smallint,
  cancel_reason text, end_reason text, end_message text, due_at timestamptz, updated_at timestamptz,
  started_at timestamptz, last_started_at timestamptz, finished_at timestamptz, group_key text
) LANGUAGE sql STABLE BEGIN ATOMIC
  SELECT status, attempts_made, attempts_recorded, response_status, NULL, end_reason, end_message, due_at,
    finished_at, started_at, last_started_at, finished_at, NULL
  FROM outcome WHERE id = of_id AND partition = of_partition
  UNION ALL
  SELECT status, attempts_made, attempts_recorded, response_status, cancel_reason, NULL, NULL, due_at,
    greatest(created_at, updated_at, last_started_at), coalesce(started_at, last_started_at), last_started_at, NULL, group_key
  FROM work WHERE status = ANY ('{scheduled,queued,blocked,delivering}') AND project_id = of_project AND id = of_id
  LIMIT 1;
END;

-- For reading one delivery, or a few. Lists find their rows through the indexes above.
CREATE VIEW delivery AS
SELECT record.*, split_part(url, '/', 1) || '//' || split_part(url, '/', 3) AS origin, state.*
FROM record, state_of(record.project_id, record.id, record.partition) AS state;

-- The commonest attempt, a plain success, has no row in `attempt`. Its outcome holds it, and then has a duration.
CREATE VIEW delivery_attempt AS
SELECT delivery_id, partition, sequence, number, succeeded, response_status, error, excerpt, location, response_cut,
  retry, started_at, finished_at
FROM attempt
UNION ALL
SELECT id, partition, attempts_recorded, attempts_made, true, response_status, NULL, NULL, NULL, NULL,
  NULL, last_started_at, last_started_at + duration_ms * interval '1 ms'
FROM outcome WHERE duration_ms IS NOT NULL;

-- A queue's recent starts move out of its settings, so that a fetch never waits for a change of settings.
CREATE TABLE rate_log (
  project_id text COLLATE "C" NOT NULL,
  queue text COLLATE "C" NOT NULL,
  state jsonb NOT NULL,
  last_count integer NOT NULL,
  last_at double precision NOT NULL,
  PRIMARY KEY (project_id, queue)
) WITH (fillfactor = 50);

INSERT INTO rate_log
SELECT project_id, name, rate_state, 0, coalesce((rate_state -> 'starts' -> -1 ->> 0)::float8, 0)
FROM queue WHERE rate_state IS NOT NULL;
ALTER TABLE queue DROP rate_state;

CREATE TABLE lane_pause (
  project_id text COLLATE "C" NOT NULL,
  queue text COLLATE "C" NOT NULL,
  origin text COLLATE "C" NOT NULL,
  until timestamptz NOT NULL,
  PRIMARY KEY (project_id, queue, origin)
);

-- A destination's circuit breaker joins the rest of its status.
ALTER TABLE destination ADD held_since timestamptz, ADD probed_at timestamptz, ADD circuit_changed_at timestamptz;
INSERT INTO destination (project_id, origin, error, error_at, held_since, probed_at, circuit_changed_at)
SELECT project_id, origin, error, probed_at, held_since, probed_at, probed_at FROM hold
ON CONFLICT (project_id, origin) DO UPDATE
SET held_since = excluded.held_since, probed_at = excluded.probed_at, circuit_changed_at = excluded.circuit_changed_at;
DROP TABLE hold;
CREATE INDEX destination_circuit_change ON destination (circuit_changed_at) WHERE circuit_changed_at IS NOT NULL;
CREATE INDEX destination_held ON destination (probed_at) WHERE held_since IS NOT NULL;

ANALYZE record, work, outcome, attempt;
