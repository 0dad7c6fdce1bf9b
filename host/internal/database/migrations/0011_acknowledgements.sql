-- The acknowledgements that cleared needs_attention, as a JSON array.
ALTER TABLE runs ADD COLUMN acknowledgements TEXT;
-- The acknowledgement of a call's unknown outcome, as JSON.
ALTER TABLE calls ADD COLUMN acknowledgement TEXT;
