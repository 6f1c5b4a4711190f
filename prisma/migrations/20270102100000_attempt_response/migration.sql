ALTER TABLE attempt ADD COLUMN location text, ADD COLUMN response_cut text;
