ALTER TYPE delivery_kind ADD VALUE 'alert';

CREATE TABLE alert_setting (
  project_id text COLLATE "C" PRIMARY KEY,
  updated_at timestamptz NOT NULL,
  backlog_checked_at timestamptz
);

CREATE TABLE alert_cause (
  project_id text COLLATE "C" NOT NULL,
  type text NOT NULL,
  subject text COLLATE "C" NOT NULL,
  unsent integer NOT NULL,
  facts jsonb NOT NULL,
  quiet_until timestamptz NOT NULL,
  down_since timestamptz,
  owes_recovery boolean NOT NULL DEFAULT false,
  PRIMARY KEY (project_id, type, subject)
);
