-- Retention asks of each old job whether its chain is live. Only unfinished jobs enter this index.
CREATE INDEX delivery_live_chain ON delivery (project_id, original_request_id)
  WHERE original_request_id IS NOT NULL AND finished_at IS NULL;
