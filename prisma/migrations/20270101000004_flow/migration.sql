CREATE TABLE destination (
  project_id text COLLATE "C" NOT NULL,
  origin text COLLATE "C" NOT NULL,
  response_status integer,
  response_at timestamptz,
  error text,
  error_at timestamptz,
  seen_on date NOT NULL DEFAULT CURRENT_DATE,
  PRIMARY KEY (project_id, origin)
);
CREATE INDEX destination_seen_on_idx ON destination (seen_on);

-- For counting backlogs. `kind IS NOT NULL` keeps the engine's plans off it.
CREATE INDEX delivery_blocked_lane ON delivery (project_id, queue, origin, (-priority), due_at)
  WHERE status = 'blocked' AND kind IS NOT NULL;
