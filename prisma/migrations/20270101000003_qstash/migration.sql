CREATE TABLE qstash_dedupe (
  project_id text COLLATE "C" NOT NULL,
  key text COLLATE "C" NOT NULL,
  message_id text NOT NULL,
  expires_at timestamptz NOT NULL,
  PRIMARY KEY (project_id, key)
);
CREATE INDEX qstash_dedupe_expires_at_idx ON qstash_dedupe (expires_at);

CREATE TABLE qstash_group (
  project_id text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  endpoints jsonb NOT NULL,
  created_at timestamptz NOT NULL DEFAULT CURRENT_TIMESTAMP,
  updated_at timestamptz NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (project_id, name)
);

CREATE TABLE qstash_pin (
  project_id text COLLATE "C" NOT NULL,
  queue text COLLATE "C" NOT NULL,
  parallelism boolean NOT NULL,
  rate boolean NOT NULL,
  PRIMARY KEY (project_id, queue)
);
