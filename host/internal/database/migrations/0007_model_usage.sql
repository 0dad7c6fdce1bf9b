ALTER TABLE runs ADD COLUMN cached_input_tokens BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN reasoning_tokens BIGINT NOT NULL DEFAULT 0;
-- The model requests that will be sent again, as a JSON array.
ALTER TABLE runs ADD COLUMN retries TEXT;
