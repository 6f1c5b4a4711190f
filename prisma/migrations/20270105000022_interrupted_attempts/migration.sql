-- An interrupted attempt has neither succeeded nor failed.
ALTER TABLE attempt ALTER succeeded DROP NOT NULL;
