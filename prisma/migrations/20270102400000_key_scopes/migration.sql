-- Existing keys keep what they could do, and do not gain `payloads`.
ALTER TABLE api_key ADD COLUMN scopes text[] NOT NULL DEFAULT ARRAY['send', 'read', 'manage'];
