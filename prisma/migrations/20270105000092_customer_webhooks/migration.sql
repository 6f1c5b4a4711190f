ALTER TABLE endpoint ADD body_format text NOT NULL DEFAULT 'envelope', ADD failures integer NOT NULL DEFAULT 0,
  ADD outage_from timestamptz, ADD outage_until timestamptz;
CREATE INDEX endpoint_outage_over ON endpoint (outage_until) WHERE outage_until IS NOT NULL;

CREATE TABLE portal_link (
  id text COLLATE "C" PRIMARY KEY,
  project_id text COLLATE "C" NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  api_key_id text COLLATE "C",
  read_only boolean NOT NULL,
  expires_at timestamptz NOT NULL
);
CREATE INDEX portal_link_project_id_tenant_idx ON portal_link (project_id, tenant);
CREATE INDEX portal_link_expires_at_idx ON portal_link (expires_at);
