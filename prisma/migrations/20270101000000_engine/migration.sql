-- Indexed text is COLLATE "C": ids must sort by their bytes, and that is also the cheapest comparison.

CREATE TABLE installation (id text PRIMARY KEY);
INSERT INTO installation VALUES (left(gen_random_uuid()::text, 8));

CREATE TABLE encryption_key (id text PRIMARY KEY);

CREATE TABLE project (
  id text COLLATE "C" PRIMARY KEY,
  name text NOT NULL,
  is_default boolean NOT NULL DEFAULT false,
  monthly_requests bigint,
  max_schedules integer,
  history_retention_days integer,
  secrets bytea NOT NULL,
  revision integer NOT NULL DEFAULT 0,
  created_at timestamptz NOT NULL DEFAULT CURRENT_TIMESTAMP,
  deleted_at timestamptz
);
CREATE UNIQUE INDEX project_default ON project (is_default) WHERE is_default;

CREATE TABLE api_key (
  id text COLLATE "C" PRIMARY KEY,
  project_id text COLLATE "C" NOT NULL REFERENCES project ON DELETE CASCADE ON UPDATE CASCADE,
  hash text COLLATE "C" NOT NULL,
  name text,
  last_four text NOT NULL,
  from_setting boolean NOT NULL DEFAULT false,
  created_at timestamptz NOT NULL DEFAULT CURRENT_TIMESTAMP,
  revoked_at timestamptz
);
CREATE UNIQUE INDEX api_key_hash_key ON api_key (hash);
CREATE INDEX api_key_project_id_id_idx ON api_key (project_id, id);

CREATE TABLE usage (
  project_id text COLLATE "C" NOT NULL,
  month timestamptz NOT NULL,
  used bigint NOT NULL,
  allowed bigint,
  PRIMARY KEY (project_id, month),
  CONSTRAINT usage_within_plan CHECK (used <= allowed)
);

CREATE TABLE receipt (
  owner text COLLATE "C" NOT NULL,
  key_hash text COLLATE "C" NOT NULL,
  fingerprint text NOT NULL,
  answer bytea,
  progress jsonb,
  created_at timestamptz NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (owner, key_hash)
);
CREATE INDEX receipt_created_at_idx ON receipt (created_at);
ALTER TABLE receipt ALTER answer SET STORAGE EXTERNAL;

CREATE TYPE delivery_kind AS ENUM ('request', 'callback', 'job', 'message', 'message_callback');
CREATE TYPE delivery_status AS ENUM ('scheduled', 'queued', 'blocked', 'delivering', 'succeeded', 'failed', 'cancelled');

CREATE TABLE delivery (
  id text COLLATE "C" PRIMARY KEY,
  project_id text COLLATE "C" NOT NULL,
  kind delivery_kind NOT NULL,
  status delivery_status NOT NULL,
  priority integer NOT NULL,
  due_at timestamptz NOT NULL,
  first_due_at timestamptz NOT NULL,
  created_at timestamptz NOT NULL,
  updated_at timestamptz NOT NULL,
  max_attempts integer NOT NULL,
  timeout_ms integer NOT NULL,
  backoff_initial_ms integer NOT NULL,
  backoff_max_ms integer NOT NULL,
  attempts_made integer NOT NULL DEFAULT 0,
  attempts_recorded integer NOT NULL DEFAULT 0,
  crashes integer NOT NULL DEFAULT 0,
  revision integer NOT NULL DEFAULT 0,
  queue text COLLATE "C" NOT NULL,
  origin text COLLATE "C" NOT NULL,
  concurrency_key text COLLATE "C" NOT NULL,
  host text COLLATE "C" NOT NULL,
  method text NOT NULL,
  url text COLLATE "C" NOT NULL,
  claimed_by text COLLATE "C",
  claim_token bigint,
  cancel_reason text,
  response_status integer,
  end_reason text,
  end_message text,
  scheduled_at timestamptz,
  scheduled_as text,
  expires_at timestamptz,
  started_at timestamptz,
  last_started_at timestamptz,
  finished_at timestamptz,
  dedupe_key text COLLATE "C",
  schedule_id text COLLATE "C",
  occurrence_at timestamptz,
  replayed_from text COLLATE "C",
  traceparent text,
  operation_id text COLLATE "C",
  user_id text COLLATE "C",
  original_request_id text COLLATE "C",
  parent_job_id text COLLATE "C",
  content_type text,
  header_names jsonb,
  metadata jsonb,
  details jsonb,
  payload bytea NOT NULL,
  CONSTRAINT delivery_state CHECK (
    (status = 'delivering') = (claim_token IS NOT NULL)
    AND (status >= 'succeeded') = (finished_at IS NOT NULL)
    AND (status = 'delivering' OR cancel_reason IS NULL)
  )
) WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_analyze_scale_factor = 0.05);

-- Ciphertext does not compress.
ALTER TABLE delivery ALTER payload SET STORAGE EXTERNAL;

-- The engine's indexes. Each holds only the rows that its one statement wants.
CREATE INDEX delivery_timer ON delivery (due_at) WHERE status = 'scheduled';
CREATE INDEX delivery_lane ON delivery (project_id, queue, origin, (-priority), due_at, id) WHERE status = 'queued';
CREATE INDEX delivery_running ON delivery (project_id, queue, concurrency_key) WHERE status = 'delivering';
CREATE INDEX delivery_running_key ON delivery (project_id, concurrency_key)
  WHERE status = 'delivering' AND concurrency_key <> '';
CREATE INDEX delivery_order ON delivery (project_id, queue, concurrency_key, first_due_at, id)
  WHERE status < 'delivering';
CREATE INDEX delivery_turn ON delivery (project_id, concurrency_key, queue, (-priority), due_at, id)
  WHERE status IN ('queued', 'blocked') AND concurrency_key <> '';
CREATE INDEX delivery_blocked ON delivery (project_id, concurrency_key, queue) WHERE status = 'blocked';
CREATE INDEX delivery_expiry ON delivery (expires_at) WHERE expires_at IS NOT NULL AND status < 'delivering';
CREATE INDEX delivery_finished ON delivery (project_id, kind, finished_at) WHERE finished_at IS NOT NULL;
CREATE UNIQUE INDEX delivery_live_dedupe ON delivery (project_id, kind, dedupe_key)
  WHERE dedupe_key IS NOT NULL AND finished_at IS NULL AND cancel_reason IS NULL;
CREATE UNIQUE INDEX delivery_occurrence ON delivery (schedule_id, occurrence_at) WHERE occurrence_at IS NOT NULL;

-- The lists' indexes. A list reads one range per status, and an id's prefix gives its kind.
-- Lists name a kind and the engine never does, so `kind IS NOT NULL` keeps the engine's plans off this one.
-- The columns after the id let a filter pass over rows without reading them.
CREATE INDEX delivery_by_status ON delivery (project_id, status, id, finished_at, queue, host, hashtextextended(url, 0))
  WHERE kind IS NOT NULL;
-- Rows on their way (queued, blocked, delivering) stay out of these three, which saves two writes to each per delivery.
CREATE INDEX delivery_by_host ON delivery (project_id, host, status, id)
  WHERE status = 'scheduled' OR status >= 'succeeded';
CREATE INDEX delivery_by_url ON delivery (project_id, hashtextextended(url, 0), status, id)
  WHERE status = 'scheduled' OR status >= 'succeeded';
CREATE INDEX delivery_by_queue ON delivery (project_id, queue, status, id)
  WHERE status = 'scheduled' OR status >= 'succeeded';
CREATE INDEX delivery_by_response ON delivery (project_id, response_status, status, id) WHERE response_status IS NOT NULL;
CREATE INDEX delivery_by_dedupe_key ON delivery (project_id, dedupe_key, status, id) WHERE dedupe_key IS NOT NULL;
CREATE INDEX delivery_by_schedule ON delivery (schedule_id, status, id) WHERE schedule_id IS NOT NULL;
CREATE INDEX delivery_by_source ON delivery (replayed_from) WHERE replayed_from IS NOT NULL;
CREATE INDEX delivery_by_metadata ON delivery USING gin (metadata jsonb_path_ops) WHERE metadata IS NOT NULL;

CREATE TABLE attempt (
  delivery_id text COLLATE "C" NOT NULL,
  sequence integer NOT NULL,
  number integer NOT NULL,
  started_at timestamptz NOT NULL,
  finished_at timestamptz NOT NULL,
  response_status integer,
  succeeded boolean NOT NULL,
  error text,
  excerpt text,
  retry jsonb,
  PRIMARY KEY (delivery_id, sequence)
);

CREATE TABLE queue (
  project_id text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  paused boolean NOT NULL DEFAULT false,
  ordered boolean NOT NULL DEFAULT false,
  parallelism integer,
  rate_limit integer,
  rate_period_ms double precision,
  rate_state jsonb,
  created_at timestamptz NOT NULL DEFAULT CURRENT_TIMESTAMP,
  updated_at timestamptz NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (project_id, name),
  CONSTRAINT queue_rate CHECK ((rate_limit IS NULL) = (rate_period_ms IS NULL))
);

CREATE TABLE hold (
  project_id text COLLATE "C" NOT NULL,
  origin text COLLATE "C" NOT NULL,
  error text NOT NULL,
  held_since timestamptz NOT NULL DEFAULT CURRENT_TIMESTAMP,
  probed_at timestamptz NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (project_id, origin)
);

CREATE TABLE deliverer (
  id text COLLATE "C" PRIMARY KEY,
  host text NOT NULL,
  pid integer NOT NULL,
  slots integer NOT NULL,
  in_flight integer NOT NULL,
  started_at timestamptz NOT NULL DEFAULT CURRENT_TIMESTAMP,
  heartbeat_at timestamptz NOT NULL
);
