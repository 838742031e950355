CREATE INDEX ON tickets (assignee, opened) WHERE status = 'open';
