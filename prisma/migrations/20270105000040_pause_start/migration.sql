ALTER TABLE lane_pause ADD since timestamptz;
