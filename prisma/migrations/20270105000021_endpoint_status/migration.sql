ALTER TABLE endpoint ADD exhausted_since timestamptz, ADD paused_by text;

-- Nothing says who made a stored pause, so it counts as the operator's. A disabled endpoint may have a paused queue too.
UPDATE endpoint SET paused_by = 'operator' FROM queue
WHERE queue.project_id = endpoint.project_id AND queue.name = 'endpoint/' || endpoint.id AND queue.paused;

ALTER TABLE event ADD test boolean NOT NULL DEFAULT false;
