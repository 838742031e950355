CREATE TABLE tickets (id serial PRIMARY KEY, assignee int, status text, opened date, title text);
INSERT INTO tickets (assignee, status, opened, title)
SELECT i % 199, CASE WHEN i % 10 = 0 THEN 'open' ELSE 'closed' END, date '2023-01-01' + i % 700,
       md5(i::text)
FROM generate_series(1, 30000) i;
