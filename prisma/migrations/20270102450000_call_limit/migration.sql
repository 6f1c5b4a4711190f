ALTER TABLE project ADD COLUMN calls_per_second integer;
