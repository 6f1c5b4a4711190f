-- sendwell:no-transaction
CREATE INDEX CONCURRENTLY IF NOT EXISTS schedule_zone_rules_idx ON schedule (zone_rules);
