-- These tables are for the groups dml and maintenance. No two tests write to the same one.

-- The tests only read this table, which gives most of the others their rows.
CREATE TABLE items AS
SELECT n AS id, (hashint4(n) & 1023) AS shelf, n % 50 AS amount, md5(n::text) AS label
FROM generate_series(1, 5000) n;

DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{updated, deleted, upserted, merged, parents, owners}'::text[] LOOP
        EXECUTE format('CREATE TABLE %I (LIKE items, PRIMARY KEY (id))
                        WITH (fillfactor = 40)', name);
        EXECUTE format('INSERT INTO %I SELECT * FROM items WHERE id <= 1000', name);
    END LOOP;
    FOREACH name IN ARRAY '{inserted, copied, copied_wide, decoded}'::text[] LOOP
        EXECUTE format('CREATE TABLE %I (LIKE items)', name);
    END LOOP;
END $$;

CREATE TABLE children (parent int REFERENCES parents);

CREATE TABLE belongings (owner int REFERENCES owners ON DELETE CASCADE);
INSERT INTO belongings SELECT 1 + id % 1000 FROM items;
CREATE INDEX ON belongings (owner);

CREATE TABLE checked (
    id int NOT NULL,
    amount int CHECK (amount >= 0),
    unit text DEFAULT 'piece',
    total int GENERATED ALWAYS AS (amount * 3) STORED
);
CREATE VIEW small_checked AS SELECT * FROM checked WHERE amount < 100 WITH CHECK OPTION;

CREATE TABLE wide_rows (body bytea);
ALTER TABLE wide_rows ALTER body SET STORAGE external;
INSERT INTO wide_rows SELECT repeat(label, 4000)::bytea FROM items WHERE id <= 10;

CREATE TABLE vacuumed (id int, amount int) WITH (autovacuum_enabled = off);
CREATE INDEX ON vacuumed (id);

CREATE TABLE vacuumed_indexes (id int, tags int[], spot point) WITH (autovacuum_enabled = off);
CREATE INDEX ON vacuumed_indexes ((id % 7));
CREATE INDEX ON vacuumed_indexes USING hash ((id % 3));
CREATE INDEX ON vacuumed_indexes USING gin (tags);
CREATE INDEX ON vacuumed_indexes USING gist (spot);
CREATE INDEX ON vacuumed_indexes USING spgist (spot);
CREATE INDEX ON vacuumed_indexes USING brin (id) WITH (pages_per_range = 2);

CREATE TABLE analyzed AS TABLE items;

CREATE TABLE correlated AS
SELECT id % 20 AS city, id % 20 / 4 AS state, amount FROM items WHERE id <= 2000;
CREATE STATISTICS correlated_columns ON city, state, amount FROM correlated;

CREATE TABLE partitioned (id int, shelf int) PARTITION BY HASH (id);
CREATE TABLE inherited (id int, shelf int);
DO $$
BEGIN
    FOR n IN 0..9 LOOP
        EXECUTE format('CREATE TABLE partitioned_%s PARTITION OF partitioned
                        FOR VALUES WITH (MODULUS 10, REMAINDER %1$s)', n);
        EXECUTE format('CREATE TABLE inherited_%s () INHERITS (inherited)', n);
        EXECUTE format('INSERT INTO inherited_%s
                        SELECT id, shelf FROM items WHERE id %% 10 = %1$s', n);
    END LOOP;
END $$;
INSERT INTO partitioned SELECT id, shelf FROM items;

ALTER TABLE decoded REPLICA IDENTITY FULL;
CREATE PUBLICATION changes FOR TABLE decoded;

-- This is one transaction with bulk changes, and with many subtransactions.
CREATE PROCEDURE make_changes_once() LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM decoded) THEN
        RETURN;
    END IF;
    INSERT INTO decoded SELECT * FROM items WHERE id <= 2000;
    UPDATE decoded SET amount = amount + 1 WHERE id <= 700;
    DELETE FROM decoded WHERE id > 1700;
    FOR n IN 1..500 LOOP
        BEGIN
            INSERT INTO decoded (id) VALUES (-n);
        EXCEPTION WHEN unique_violation THEN
        END;
    END LOOP;
END $$;

-- The limit ends the decoding after that transaction, however much WAL has followed it.
-- The first byte of a message tells an insert, an update or a delete from the other kinds.
CREATE FUNCTION changes_in_slot(slot name) RETURNS bigint LANGUAGE sql AS $$
    SELECT count(*)
    FROM pg_logical_slot_peek_binary_changes(
        slot, NULL, 1000, 'proto_version', '1', 'publication_names', 'changes')
    WHERE get_byte(data, 0) IN (ascii('I'), ascii('U'), ascii('D'))
$$;
