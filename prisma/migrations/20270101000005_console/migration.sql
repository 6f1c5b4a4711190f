CREATE TABLE traffic_tally (
  step_ms integer NOT NULL,
  at timestamptz NOT NULL,
  succeeded bigint NOT NULL DEFAULT 0,
  retried bigint NOT NULL DEFAULT 0,
  failed bigint NOT NULL DEFAULT 0,
  attempts bigint NOT NULL DEFAULT 0,
  lag_ms double precision NOT NULL DEFAULT 0,
  max_lag_ms double precision,
  max_due bigint,
  PRIMARY KEY (step_ms, at)
);

CREATE TABLE destination_tally (
  step_ms integer NOT NULL,
  at timestamptz NOT NULL,
  project_id text COLLATE "C" NOT NULL,
  origin text COLLATE "C" NOT NULL,
  succeeded bigint NOT NULL,
  retried bigint NOT NULL,
  failed bigint NOT NULL,
  attempts bigint NOT NULL,
  duration_ms double precision NOT NULL,
  error text,
  error_delivery_id text,
  error_at timestamptz,
  PRIMARY KEY (step_ms, at, project_id, origin)
) WITH (fillfactor = 80);
