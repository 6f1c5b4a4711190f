-- As a column of `record`, a response is moved, dropped, deleted and resealed with its delivery.
ALTER TABLE record ADD kept_response bytea;
ALTER TABLE record ALTER kept_response SET STORAGE EXTERNAL;
