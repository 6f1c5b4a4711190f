CREATE TABLE stat_change (
  id bigserial PRIMARY KEY,
  project_id text COLLATE "C" NOT NULL,
  at timestamptz NOT NULL DEFAULT now(),
  tenant text COLLATE "C",
  endpoint_id text COLLATE "C",
  accepted integer NOT NULL DEFAULT 0,
  succeeded integer NOT NULL DEFAULT 0,
  failed integer NOT NULL DEFAULT 0,
  attempts integer NOT NULL DEFAULT 0
);

CREATE TABLE stat (
  project_id text COLLATE "C" NOT NULL,
  step text COLLATE "C" NOT NULL,
  start timestamptz NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  endpoint_id text COLLATE "C" NOT NULL,
  accepted bigint NOT NULL,
  succeeded bigint NOT NULL,
  failed bigint NOT NULL,
  attempts bigint NOT NULL,
  PRIMARY KEY (project_id, tenant, step, start, endpoint_id)
) WITH (fillfactor = 80);
CREATE INDEX stat_project_id_step_start_tenant_idx ON stat (project_id, step, start, tenant);
