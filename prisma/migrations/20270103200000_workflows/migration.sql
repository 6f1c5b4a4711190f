ALTER TYPE delivery_kind ADD VALUE 'step';
ALTER TYPE delivery_kind ADD VALUE 'step_callback';

-- A step changes only `data`, which no index holds. Pages are left half empty so that its new version fits beside it.
CREATE TABLE workflow_run (
  created_at timestamptz NOT NULL,
  finished_at timestamptz,
  in_dlq boolean NOT NULL,
  project_id text COLLATE "C" NOT NULL,
  id text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  url text COLLATE "C" NOT NULL,
  state text COLLATE "C" NOT NULL CHECK (state IN ('running', 'succeeded', 'failed', 'cancelled')),
  labels text[],
  waits text[],
  data jsonb NOT NULL,
  PRIMARY KEY (project_id, id),
  CHECK ((state = 'running') = (finished_at IS NULL)),
  CHECK (state = 'failed' OR NOT in_dlq)
) WITH (fillfactor = 50);

-- These two join the project to the value, so that each look-up has exactly one index that can answer it.
CREATE INDEX workflow_run_by_name ON workflow_run ((project_id || ' ' || name), created_at);
CREATE INDEX workflow_run_by_state ON workflow_run ((project_id || ' ' || state), id);
CREATE INDEX workflow_run_in_dlq ON workflow_run (project_id, id) WHERE in_dlq;
CREATE INDEX workflow_run_finished ON workflow_run (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX workflow_run_by_label ON workflow_run USING gin (labels) WHERE labels IS NOT NULL;
CREATE INDEX workflow_run_by_wait ON workflow_run USING gin (waits) WITH (fastupdate = off) WHERE waits IS NOT NULL;

CREATE TABLE workflow_entry (
  created_at timestamptz NOT NULL,
  position integer NOT NULL,
  step integer NOT NULL,
  project_id text COLLATE "C" NOT NULL,
  run_id text COLLATE "C" NOT NULL,
  role text NOT NULL,
  message_id text,
  body bytea NOT NULL,
  PRIMARY KEY (project_id, run_id, position)
);

-- Ciphertext does not compress.
ALTER TABLE workflow_entry ALTER body SET STORAGE EXTERNAL;
