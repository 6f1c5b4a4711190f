CREATE TABLE endpoint (
  id text COLLATE "C" PRIMARY KEY,
  project_id text COLLATE "C" NOT NULL,
  key text COLLATE "C",
  name text,
  tenant text COLLATE "C" NOT NULL,
  url text NOT NULL,
  event_types text[],
  metadata text,
  max_attempts integer,
  timeout_ms integer,
  backoff_initial_ms integer,
  backoff_max_ms integer,
  keep_response boolean NOT NULL,
  credentials bytea NOT NULL,
  revision integer NOT NULL DEFAULT 0,
  status text NOT NULL DEFAULT 'active',
  disabled_reason text,
  stopped_at timestamptz,
  failing_since timestamptz,
  token_error text,
  created_at timestamptz NOT NULL,
  updated_at timestamptz NOT NULL,
  CONSTRAINT endpoint_status CHECK (
    status IN ('active', 'paused', 'disabled', 'deleted') AND (status IN ('disabled', 'deleted')) = (stopped_at IS NOT NULL)
  )
);

CREATE UNIQUE INDEX endpoint_project_id_key_key ON endpoint (project_id, key);
CREATE INDEX endpoint_project_id_id_idx ON endpoint (project_id, id);
CREATE INDEX endpoint_project_id_tenant_id_idx ON endpoint (project_id, tenant, id);
CREATE INDEX endpoint_subscribed ON endpoint (project_id, tenant) WHERE event_types <> '{}';
CREATE INDEX endpoint_inactive ON endpoint (project_id, status, id) WHERE status <> 'active';
CREATE INDEX endpoint_stopped ON endpoint (stopped_at, id) WHERE stopped_at IS NOT NULL;

CREATE TABLE endpoint_move (
  endpoint_id text COLLATE "C" NOT NULL,
  moved_at timestamptz NOT NULL,
  project_id text COLLATE "C" NOT NULL,
  url text COLLATE "C" NOT NULL,
  PRIMARY KEY (endpoint_id, moved_at)
);

CREATE TABLE event_type (
  project_id text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  description text,
  example text,
  created_at timestamptz NOT NULL,
  updated_at timestamptz NOT NULL,
  PRIMARY KEY (project_id, name)
);

CREATE TABLE portal_settings (project_id text COLLATE "C" PRIMARY KEY, frame_origins text[]);

CREATE TABLE event (
  created_at timestamptz NOT NULL,
  partition integer NOT NULL,
  request_count integer NOT NULL,
  id text COLLATE "C" NOT NULL,
  project_id text COLLATE "C" NOT NULL,
  type text COLLATE "C" NOT NULL,
  tenant text COLLATE "C",
  metadata text,
  payload bytea NOT NULL,
  PRIMARY KEY (project_id, id, partition)
) PARTITION BY LIST (partition);

ALTER TABLE event ALTER payload SET STORAGE EXTERNAL;
CREATE INDEX event_project_id_type_id_idx ON event (project_id, type, id);
CREATE INDEX event_by_tenant ON event (project_id, tenant, id) WHERE tenant IS NOT NULL;

DO $$
DECLARE
  existing integer;
BEGIN
  FOR existing IN SELECT number FROM partition LOOP
    EXECUTE format('CREATE TABLE event_%1$s PARTITION OF event FOR VALUES IN (%1$s)', existing);
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION add_partition(new_number integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  parent text;
BEGIN
  INSERT INTO partition VALUES (new_number);
  FOREACH parent IN ARRAY ARRAY['record', 'outcome', 'attempt', 'event'] LOOP
    EXECUTE format('CREATE TABLE %1$s_%2$s (LIKE %1$s INCLUDING ALL)', parent, new_number);
    EXECUTE format('ALTER TABLE %1$s ATTACH PARTITION %1$s_%2$s FOR VALUES IN (%2$s)', parent, new_number);
  END LOOP;
END $$;

-- A request's endpoint needs no column, because its queue names it.
DROP VIEW delivery;
ALTER TABLE record ADD path text, ADD tenant text COLLATE "C", ADD event_id text COLLATE "C", ADD event_type text COLLATE "C";

CREATE VIEW delivery AS
SELECT record.*, split_part(url, '/', 1) || '//' || split_part(url, '/', 3) AS origin, state.*
FROM record, state_of(record.project_id, record.id, record.partition) AS state;

-- The next migration builds these on each partition, without blocking writes.
CREATE INDEX record_by_event ON ONLY record (event_id, created_at) WHERE event_id IS NOT NULL;
CREATE INDEX record_by_event_type ON ONLY record (list_key(project_id, id, event_type), created_at) WHERE event_type IS NOT NULL;
CREATE INDEX record_by_tenant ON ONLY record (list_key(project_id, id, tenant), created_at) WHERE tenant IS NOT NULL;
