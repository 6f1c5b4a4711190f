CREATE TABLE source (
  id text COLLATE "C" PRIMARY KEY,
  project_id text COLLATE "C" NOT NULL,
  key text COLLATE "C" NOT NULL,
  name text,
  token_hash text COLLATE "C" NOT NULL,
  credentials bytea NOT NULL,
  paused boolean NOT NULL DEFAULT false,
  refused_count bigint NOT NULL DEFAULT 0,
  refused_in_a_row bigint NOT NULL DEFAULT 0,
  last_refusal text,
  last_refused_at timestamptz,
  created_at timestamptz NOT NULL,
  updated_at timestamptz NOT NULL
);
CREATE UNIQUE INDEX source_token_hash_key ON source (token_hash);
CREATE UNIQUE INDEX source_project_id_key_key ON source (project_id, key);
CREATE INDEX source_project_id_id_idx ON source (project_id, id);

ALTER TABLE endpoint ADD source_id text COLLATE "C";
CREATE INDEX endpoint_by_source ON endpoint (project_id, source_id, id) WHERE source_id IS NOT NULL;

ALTER TABLE event ADD source_id text COLLATE "C";
CREATE INDEX event_by_source ON event (project_id, source_id, id) WHERE source_id IS NOT NULL;
CREATE INDEX event_unsent ON event (project_id, source_id, id) WHERE source_id IS NOT NULL AND request_count = 0;

ALTER TABLE qstash_group ADD headers bytea;
