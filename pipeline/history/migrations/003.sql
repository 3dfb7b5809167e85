ALTER TABLE stored_findings ADD COLUMN IF NOT EXISTS refuted Bool AFTER log_ended;
