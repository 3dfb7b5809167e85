ALTER TABLE stored_findings ADD COLUMN IF NOT EXISTS refuted Bool AFTER log_ended;

-- Before, a leak that was only a hint and cleared by itself was all that showed a warm-up.
ALTER TABLE stored_findings UPDATE refuted = true
WHERE code = 'memory-leak' AND severity = 'info' AND cleared AND NOT log_ended
SETTINGS mutations_sync = 1;
