-- The empty text sorts before every release of the rules, so each existing schedule is checked once.
ALTER TABLE "schedule" ADD COLUMN "zone_rules" TEXT NOT NULL DEFAULT '';
CREATE INDEX schedule_zone_rules_idx ON schedule (zone_rules);
