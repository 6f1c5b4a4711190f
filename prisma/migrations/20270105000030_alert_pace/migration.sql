ALTER TABLE alert_setting ADD COLUMN rested_at jsonb NOT NULL DEFAULT '{}';
