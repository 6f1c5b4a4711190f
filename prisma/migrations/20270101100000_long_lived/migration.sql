-- Lists walk ids, which follow the time of creation. Only these rows can have finished much later than their ids say.
CREATE INDEX delivery_long_lived ON delivery (project_id, status, id, finished_at)
  WHERE finished_at - created_at > interval '1 hour';
