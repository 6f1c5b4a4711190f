ALTER TABLE queue ADD from_apply boolean NOT NULL DEFAULT false;
ALTER TABLE schedule ADD from_apply boolean NOT NULL DEFAULT false;
ALTER TABLE endpoint ADD from_apply boolean NOT NULL DEFAULT false;
ALTER TABLE source ADD from_apply boolean NOT NULL DEFAULT false;
ALTER TABLE event_type ADD from_apply boolean NOT NULL DEFAULT false;
