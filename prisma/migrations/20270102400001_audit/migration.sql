CREATE TABLE audit_entry (
  id text COLLATE "C" PRIMARY KEY,
  project_id text COLLATE "C" NOT NULL,
  actor_type text NOT NULL,
  actor_id text COLLATE "C",
  actor_name text,
  action text NOT NULL,
  method text NOT NULL,
  path text NOT NULL,
  resource_id text COLLATE "C",
  details json NOT NULL,
  request_id text NOT NULL,
  created_at timestamptz NOT NULL
);

CREATE INDEX audit_entry_project_id_id_idx ON audit_entry (project_id, id);
CREATE INDEX audit_entry_project_id_actor_id_id_idx ON audit_entry (project_id, actor_id, id);
CREATE INDEX audit_entry_project_id_resource_id_id_idx ON audit_entry (project_id, resource_id, id);
