-- Who set an endpoint's params, and when. Only an administrator could set the
-- existing ones, so they are attributed to the local administrator.
ALTER TABLE endpoint_params ADD COLUMN saved_by TEXT NOT NULL DEFAULT 'local';
ALTER TABLE endpoint_params ADD COLUMN saved BIGINT NOT NULL DEFAULT 0;
