CREATE TABLE catalogue (
  project_id text COLLATE "C" PRIMARY KEY,
  source text NOT NULL,
  compiled text NOT NULL,
  updated_at timestamptz NOT NULL
);

-- Only jobs enter these. A chain is bounded, so its two indexes need no status.
CREATE INDEX delivery_by_chain ON delivery (project_id, original_request_id, id) WHERE original_request_id IS NOT NULL;
CREATE INDEX delivery_by_parent ON delivery (parent_job_id, id) WHERE parent_job_id IS NOT NULL;
CREATE INDEX delivery_by_operation ON delivery (project_id, operation_id, status, id) WHERE operation_id IS NOT NULL;
CREATE INDEX delivery_by_user ON delivery (project_id, user_id, status, id) WHERE user_id IS NOT NULL;
CREATE INDEX delivery_retrying_job ON delivery (project_id, status, id)
  WHERE kind = 'job' AND attempts_made > 0 AND status < 'delivering';
