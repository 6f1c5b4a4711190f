-- Rows are rewritten every few seconds, and the spare room lets that happen without new index entries.
CREATE TABLE queue_pace (
  project_id text COLLATE "C" NOT NULL,
  queue text COLLATE "C" NOT NULL,
  finished double precision NOT NULL,
  first_at timestamptz NOT NULL,
  last_at timestamptz NOT NULL,
  PRIMARY KEY (project_id, queue)
) WITH (fillfactor = 50);
