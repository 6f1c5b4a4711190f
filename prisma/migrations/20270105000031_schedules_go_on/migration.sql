ALTER TABLE schedule ADD COLUMN planned_at timestamptz, ADD COLUMN rewound_from timestamptz;
CREATE INDEX schedule_planned ON schedule (planned_at) WHERE planned_at IS NOT NULL;

CREATE TABLE deleted_endpoint_key (
  project_id text COLLATE "C" NOT NULL,
  endpoint_id text COLLATE "C" NOT NULL,
  key text COLLATE "C" NOT NULL,
  PRIMARY KEY (project_id, endpoint_id)
);
