CREATE TABLE schedule (
  id text COLLATE "C" PRIMARY KEY,
  project_id text COLLATE "C" NOT NULL,
  door text COLLATE "C" NOT NULL,
  key text COLLATE "C",
  name text NOT NULL,
  kind delivery_kind NOT NULL,
  timing jsonb NOT NULL,
  anchor_at timestamptz NOT NULL,
  next_run_at timestamptz,
  missed_runs text NOT NULL,
  overlap text NOT NULL,
  url text NOT NULL,
  retry integer NOT NULL,
  last_run_at timestamptz,
  last_run_outcome text,
  created_at timestamptz NOT NULL,
  updated_at timestamptz NOT NULL,
  template bytea NOT NULL,
  CONSTRAINT schedule_door CHECK (door IN ('v1', 'qstash') AND (door = 'qstash') = (kind = 'message')),
  CONSTRAINT schedule_policies CHECK (missed_runs IN ('latest', 'all', 'skip') AND overlap IN ('allow', 'skip')),
  CONSTRAINT schedule_last_run CHECK ((last_run_at IS NULL) = (last_run_outcome IS NULL))
) WITH (autovacuum_vacuum_scale_factor = 0.05);

-- Ciphertext does not compress.
ALTER TABLE schedule ALTER template SET STORAGE EXTERNAL;

CREATE UNIQUE INDEX schedule_project_id_door_key_key ON schedule (project_id, door, key);
CREATE INDEX schedule_project_id_door_id_idx ON schedule (project_id, door, id);
CREATE INDEX schedule_due ON schedule (next_run_at) WHERE next_run_at IS NOT NULL;
CREATE INDEX schedule_paused ON schedule (project_id, door, id) WHERE next_run_at IS NULL;

CREATE TABLE schedule_watch (
  id boolean PRIMARY KEY DEFAULT true CHECK (id),
  up_since timestamptz NOT NULL,
  seen_at timestamptz NOT NULL
);
