-- A small shop. It stands in for a dump of your database, which --setup takes as it is.
CREATE TABLE customers (id int PRIMARY KEY, email text NOT NULL, country text, joined date);
CREATE TABLE products (id int PRIMARY KEY, name text, price numeric(8, 2), details jsonb);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int, status text, placed timestamptz);
CREATE TABLE order_lines (order_id int, product_id int, quantity int);
CREATE TABLE stock (depot int, product_id int, quantity int);
CREATE TABLE visits (id bigserial PRIMARY KEY, customer_id int REFERENCES customers, page text);

INSERT INTO customers
SELECT i, 'customer' || i || '@example.org', (ARRAY['de', 'fr', 'it', 'nl'])[1 + i % 4],
       date '2020-01-01' + i % 1500
FROM generate_series(1, 5000) i;
INSERT INTO products
SELECT i, 'product ' || md5(i::text), 1 + i * 37 % 20000 / 100.0,
       jsonb_build_object('colour', (ARRAY['red', 'green', 'blue'])[1 + i % 3], 'size', i % 7)
FROM generate_series(1, 5000) i;
INSERT INTO orders
SELECT i, 1 + i * 7 % 5000, CASE WHEN i % 50 = 0 THEN 'open' ELSE 'sent' END,
       timestamptz '2024-01-01 00:00+00' + i * interval '20 minutes'
FROM generate_series(1, 20000) i;
INSERT INTO order_lines
SELECT 1 + i / 3, 1 + i * 13 % 5000, 1 + i % 4 FROM generate_series(0, 29999) i;
INSERT INTO stock SELECT i % 4, 1 + i / 4, i % 40 FROM generate_series(0, 19999) i;

CREATE UNIQUE INDEX ON customers (email);
CREATE INDEX ON orders (customer_id);
CREATE INDEX ON orders (placed);
CREATE INDEX ON order_lines (order_id);
CREATE INDEX ON order_lines (product_id);
CREATE INDEX ON stock (depot, product_id);
