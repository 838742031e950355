-- These are the tables of a small shop. None has over 30,000 rows, so ANALYZE reads them whole and
-- the plans are the same in every round. Multiplying by a prime scatters a column without random().

CREATE TABLE regions (id int PRIMARY KEY, country int NOT NULL, name text NOT NULL);
INSERT INTO regions SELECT g, g % 10, 'region ' || g FROM generate_series(1, 50) g;

-- The categories form a tree, in which each has four children.
CREATE TABLE categories (id int PRIMARY KEY, parent_id int, name text NOT NULL);
INSERT INTO categories
SELECT g, nullif((g + 2) / 4, 0), 'category ' || g FROM generate_series(1, 3000) g;
CREATE INDEX ON categories (parent_id);

CREATE TABLE products (
    id int PRIMARY KEY,
    category_id int NOT NULL REFERENCES categories,
    cents int NOT NULL,
    name text NOT NULL
);
INSERT INTO products
SELECT g, 1 + g * 7 % 100, 100 + g * 7919 % 9000, 'product ' || g FROM generate_series(1, 500) g;

CREATE TABLE customers (
    id int PRIMARY KEY,
    region_id int NOT NULL,
    referrer_id int,
    points int NOT NULL,
    name text NOT NULL,
    email text NOT NULL UNIQUE
);
INSERT INTO customers
SELECT g, 1 + g * 31 % 50, CASE WHEN g % 4 = 0 THEN 1 + g * 613 % 20000 END, g * 4447 % 1000,
       initcap(translate(left(md5('name' || g), 10), '0123456789', 'ilmnorstuy')),
       left(md5('email' || g), 8) || '@example'
FROM generate_series(1, 20000) g;
ALTER TABLE customers ADD FOREIGN KEY (region_id) REFERENCES regions;
CREATE INDEX customers_by_name ON customers (lower(name));

-- Orders are stored in the order of their dates. Half of them have one of ten payers.
CREATE TABLE orders (
    id int PRIMARY KEY,
    customer_id int NOT NULL,
    payer_id int NOT NULL,
    product_id int NOT NULL,
    quantity int NOT NULL,
    placed date NOT NULL,
    cents bigint NOT NULL,
    shipped timestamp NOT NULL,
    status text NOT NULL,
    code text NOT NULL,
    coupon int
);
INSERT INTO orders
SELECT g,
       1 + abs(hashint4(g)) % 20000,
       CASE WHEN g % 2 = 0 THEN 1 + g / 2 % 10 ELSE 1 + g * 4447 % 20000 END,
       1 + abs(hashint4(g + 100000)) % 500,
       1 + abs(hashint4(g + 200000)) % 20,
       date '2020-01-01' + g / 30,
       abs(hashint4(g + 300000)) % 100000,
       timestamp '2020-01-02' + g * interval '48 minutes',
       (ARRAY['open', 'paid', 'sent', 'done', 'done'])[1 + abs(hashint4(g + 400000)) % 5],
       left(md5('code' || g), 12),
       CASE WHEN g % 10 = 0 THEN g % 97 END
FROM generate_series(1, 30000) g;
ALTER TABLE orders
    ADD FOREIGN KEY (customer_id) REFERENCES customers,
    ADD FOREIGN KEY (product_id) REFERENCES products;
CREATE INDEX orders_by_customer ON orders (customer_id);
CREATE INDEX orders_by_product ON orders (product_id, quantity);
CREATE INDEX orders_by_date ON orders (placed);
CREATE INDEX orders_by_shipping ON orders USING brin (shipped) WITH (pages_per_range = 8);

-- A survey has 100 integer answers. In a sparse one, a text comes first and some answers are null.
SELECT format('CREATE TABLE surveys AS SELECT %s FROM generate_series(1, 2000) g',
              string_agg(format('g * %s %% 101 AS q%1$s', n), ', ' ORDER BY n)),
       format('CREATE TABLE sparse_surveys AS SELECT g::text AS respondent, %s '
              'FROM generate_series(1, 2000) g',
              string_agg(format('nullif((g + %s) %% 7, 0) AS q%1$s', n), ', ' ORDER BY n))
FROM generate_series(1, 100) n \gexec

-- Each manual is compressed and stored out of line, and each photo is only stored out of line.
CREATE TABLE documents (id int PRIMARY KEY, manual text, photo bytea);
ALTER TABLE documents ALTER photo SET STORAGE EXTERNAL;
INSERT INTO documents
SELECT g, string_agg(repeat(md5(g || '.' || n), 8), ' ' ORDER BY n),
       decode(string_agg(repeat(md5(n || '.' || g), 4), '' ORDER BY n), 'hex')
FROM generate_series(1, 30) g, generate_series(1, 200) n
GROUP BY g ORDER BY g;

-- The postcode of an address decides its city, and the city its region.
CREATE TABLE addresses AS
SELECT g AS id, g % 400 AS postcode, g % 400 / 4 AS city, 1 + g % 400 / 8 AS region_id,
       1 + g * 4447 % 20000 AS resident_id
FROM generate_series(1, 4000) g;
CREATE STATISTICS addresses_places ON postcode, city, region_id FROM addresses;
-- The planner is told of few residents, although each address has its own.
ALTER TABLE addresses ALTER resident_id SET (n_distinct = 50);

-- Tickets have many indexes for the planner to choose from.
CREATE TABLE tickets AS
SELECT g AS id, 1 + g * 613 % 20000 AS customer_id, g % 12 AS queue, g % 5 AS priority,
       g % 9 = 0 AS is_open, 'Subject ' || g AS subject
FROM generate_series(1, 1000) g;
ALTER TABLE tickets ADD PRIMARY KEY (id);
CREATE INDEX ON tickets (lower(subject));
CREATE INDEX ON tickets (subject text_pattern_ops);
CREATE INDEX ON tickets ((id % 100), priority);
CREATE INDEX ON tickets (queue, priority, id);
CREATE INDEX ON tickets (customer_id) WHERE is_open AND priority IN (1, 2, 3);
SELECT format('CREATE INDEX ON tickets (priority, customer_id) WHERE queue = %s', queue)
FROM generate_series(0, 11) queue \gexec

-- Row security applies to a view as to its owner, so the superuser is subject to it in this one.
CREATE ROLE shop_clerk;
GRANT SELECT ON tickets, customers TO shop_clerk;
ALTER TABLE tickets ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_queues ON tickets USING (queue IN (1, 2, 3));
CREATE POLICY own_customers ON tickets
    USING (EXISTS (SELECT FROM customers c WHERE c.id = customer_id AND c.region_id = 7));
CREATE VIEW clerk_tickets WITH (security_barrier) AS SELECT * FROM tickets;
ALTER VIEW clerk_tickets OWNER TO shop_clerk;

SELECT 'CREATE VIEW scores AS ' || string_agg(
    format('SELECT id, %s AS question, q%1$s AS score FROM surveys JOIN regions ON id = q1', n),
    ' UNION ALL ' ORDER BY n)
FROM generate_series(1, 100) n \gexec

CREATE VIEW customer_details AS
SELECT c.*, r.name AS region, r.country FROM customers c JOIN regions r ON r.id = c.region_id;
CREATE VIEW order_details AS
SELECT o.*, c.name AS customer, c.region, p.name AS product, k.name AS category
FROM orders o
LEFT JOIN customer_details c ON c.id = o.customer_id
LEFT JOIN products p ON p.id = o.product_id
LEFT JOIN categories k ON k.id = p.category_id;
