-- Partitions become a fixed ring, because a table that appears later stops the subscribers of a FOR ALL TABLES publication.
-- A partition that has not started is free, and the order of the others is that of `started_at`. No row is moved.
LOCK partition;

-- The order was that of the numbers, and a clock that was set back may have left the times out of step with it.
UPDATE partition SET started_at = ordered.at
FROM (
  SELECT number, max(started_at) OVER earlier + count(*) OVER earlier * interval '1 microsecond' AS at
  FROM partition WHERE started_at IS NOT NULL WINDOW earlier AS (ORDER BY number)
) AS ordered WHERE partition.number = ordered.number;

CREATE UNIQUE INDEX partition_order ON partition (started_at) INCLUDE (number) WHERE started_at IS NOT NULL;

-- Six cover the retention period, one is being written, and one waits out its last hour. Any beyond eight join the ring too.
SELECT add_partition(last + n)
FROM (SELECT max(number) AS last, count(*)::integer AS present FROM partition) AS ring, generate_series(1, 8 - present) AS n;

DROP FUNCTION add_partition;

-- /readyz writes here to see whether the disk has room, and rolls back.
CREATE TABLE space_check (id uuid PRIMARY KEY, filler text NOT NULL);
