# The weights say how often each query runs in a day.
setup: tables.sql
tests:
  my-open-tickets:
    sql: SELECT id, title FROM tickets WHERE assignee = $1 AND status = 'open' ORDER BY opened
    values: SELECT generate_series(0, 198)
    weight: 200
  show-ticket:
    sql: SELECT * FROM tickets WHERE id = $1
    values: SELECT generate_series(1, 30000, 7)
    weight: 20000
  open-ticket:
    sql: INSERT INTO tickets (assignee, status, opened, title) VALUES ($1, 'open', '2025-01-01', $2)
    values: [[7, The printer is on fire], [42, Nothing works]]
    weight: 3000
  reassign:
    sql: UPDATE tickets SET assignee = assignee + 1 WHERE id = $1
    values: SELECT generate_series(10, 30000, 10)
    weight: 5000
