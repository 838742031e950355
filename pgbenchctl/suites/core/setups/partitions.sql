-- These tables are partitioned in each way that Postgres has.

-- Readings have 1,000 partitions of ten days. They have no index or TOAST table, and only the first
-- ten have rows, so that there are few files to copy in each round.
CREATE TABLE readings (day int NOT NULL, sensor int NOT NULL, value int NOT NULL)
PARTITION BY RANGE (day);
SELECT format('CREATE TABLE readings_%s PARTITION OF readings FOR VALUES FROM (%s) TO (%s)',
              n, n * 10, n * 10 + 10)
FROM generate_series(0, 999) n \gexec
INSERT INTO readings SELECT g % 100, g / 100, g * 7919 % 1000 FROM generate_series(0, 1999) g;

-- Invoices and payments have ten partitions each, with the same bounds.
CREATE TABLE invoices (id int PRIMARY KEY, account int NOT NULL, cents int NOT NULL)
PARTITION BY RANGE (id);
CREATE TABLE payments (invoice_id int NOT NULL, cents int NOT NULL) PARTITION BY RANGE (invoice_id);
SELECT format('CREATE TABLE %s_%s PARTITION OF %1$s FOR VALUES FROM (%3$s) TO (%4$s)',
              parent, n, n * 2000, n * 2000 + 2000)
FROM unnest(ARRAY['invoices', 'payments']) parent, generate_series(0, 9) n \gexec
INSERT INTO invoices SELECT g, g * 613 % 1000, g * 7919 % 10000 FROM generate_series(0, 19999) g;
INSERT INTO payments SELECT g * 4447 % 20000, g % 5000 FROM generate_series(1, 10000) g;
CREATE INDEX ON invoices (account);

-- The partitions of refunds match those of invoices one to one, but with other bounds.
CREATE TABLE refunds (invoice_id int NOT NULL, cents int NOT NULL) PARTITION BY RANGE (invoice_id);
SELECT format('CREATE TABLE refunds_%s PARTITION OF refunds FOR VALUES FROM (%s) TO (%s)',
              n, n * 2000, n * 2000 + 1000)
FROM generate_series(0, 9) n \gexec
INSERT INTO refunds SELECT g % 10 * 2000 + g / 10 * 5, g FROM generate_series(0, 1999) g;

-- Each of the ten partitions of shipments lists two depots, and one more takes the rest.
CREATE TABLE shipments (depot int, id int NOT NULL, grams int NOT NULL) PARTITION BY LIST (depot);
SELECT format('CREATE TABLE shipments_%s PARTITION OF shipments FOR VALUES IN (%s, %s)',
              n, n * 2, n * 2 + 1)
FROM generate_series(0, 9) n \gexec
CREATE TABLE shipments_other PARTITION OF shipments DEFAULT;
INSERT INTO shipments SELECT g % 22, g, g * 7919 % 5000 FROM generate_series(1, 22000) g;
CREATE INDEX ON shipments (depot, id);

CREATE TABLE visits (visitor int NOT NULL, seconds int NOT NULL) PARTITION BY HASH (visitor);
SELECT format('CREATE TABLE visits_%s PARTITION OF visits '
              'FOR VALUES WITH (MODULUS 10, REMAINDER %1$s)', n)
FROM generate_series(0, 9) n \gexec
INSERT INTO visits SELECT g % 2000, g * 613 % 300 FROM generate_series(1, 10000) g;

-- Rows are only ever routed to the inbox, so that its dead rows slow down no other test.
CREATE TABLE inbox (id int NOT NULL, value int NOT NULL) PARTITION BY RANGE (id);
SELECT format('CREATE TABLE inbox_%s PARTITION OF inbox FOR VALUES FROM (%s) TO (%s)',
              n, n * 200, n * 200 + 200)
FROM generate_series(0, 9) n \gexec

-- The logs are partitioned in the old way, by inheritance and CHECK constraints.
CREATE TABLE logs (day int NOT NULL, level int NOT NULL);
SELECT format('CREATE TABLE logs_%s (CHECK (day >= %s AND day < %s)) INHERITS (logs)',
              n, n * 10, n * 10 + 10)
FROM generate_series(0, 29) n \gexec
INSERT INTO logs_7 SELECT 70 + g % 10, g % 4 FROM generate_series(1, 100) g;
