CREATE TABLE erasure (
  id text COLLATE "C" PRIMARY KEY,
  project_id text COLLATE "C" NOT NULL,
  subject bytea,
  due_at timestamptz NOT NULL
);

-- These rows outlive their endpoint, and must be found when its tenant is erased.
ALTER TABLE deleted_endpoint_key ADD tenant text COLLATE "C";
UPDATE deleted_endpoint_key SET tenant = (SELECT tenant FROM endpoint WHERE id = endpoint_id);
