ALTER TABLE endpoint ADD token_error_since timestamptz;
UPDATE endpoint SET token_error_since = now() WHERE token_error IS NOT NULL;
