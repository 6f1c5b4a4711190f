ALTER TABLE receipt RENAME TO idempotency_record;
ALTER TABLE idempotency_record RENAME answer TO response;
ALTER INDEX receipt_pkey RENAME TO idempotency_record_pkey;
ALTER INDEX receipt_created_at_idx RENAME TO idempotency_record_created_at_idx;

ALTER TABLE schedule RENAME door TO api;
ALTER TABLE schedule RENAME CONSTRAINT schedule_door TO schedule_api;
ALTER INDEX schedule_project_id_door_key_key RENAME TO schedule_project_id_api_key_key;
ALTER INDEX schedule_project_id_door_id_idx RENAME TO schedule_project_id_api_id_idx;
