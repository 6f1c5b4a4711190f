-- What a receiver answers may hold personal data, so it is sealed. A migration has no key: it sets the stored texts
-- aside, and the first process that starts seals them and empties this table.
LOCK TABLE attempt;

CREATE TABLE plain_excerpt (
  delivery_id text COLLATE "C" NOT NULL,
  sequence integer NOT NULL,
  excerpt text,
  location text
);
SET LOCAL enable_seqscan = on;
INSERT INTO plain_excerpt SELECT delivery_id, sequence, excerpt, location FROM attempt WHERE coalesce(excerpt, location) IS NOT NULL;
ALTER TABLE plain_excerpt ADD PRIMARY KEY (delivery_id, sequence);

DROP VIEW delivery_attempt;
ALTER TABLE attempt DROP excerpt, DROP location, ADD excerpt bytea, ADD location bytea;

-- The commonest attempt, a plain success, has no row in `attempt`. Its outcome holds it, and then has a duration.
CREATE VIEW delivery_attempt AS
SELECT delivery_id, partition, sequence, number, succeeded, response_status, error, excerpt, location, response_cut,
  retry, started_at, finished_at
FROM attempt
UNION ALL
SELECT id, partition, attempts_recorded, attempts_made, true, response_status, NULL, NULL, NULL, NULL,
  NULL, last_started_at, last_started_at + duration_ms * interval '1 ms'
FROM outcome WHERE duration_ms IS NOT NULL;
