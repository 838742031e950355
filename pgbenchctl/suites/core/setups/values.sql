-- These values of many types, and these functions, are for the groups types and function.

CREATE TABLE numbers AS
SELECT n AS id, hashint4(n) AS small, hashint4(n)::bigint * 1000003 AS big,
       round((hashint4(n) & 1048575) / 100.0 + 1, 2) AS price, (n / 7.0)::float8 AS ratio,
       timestamptz '2020-01-01 00:00+00' + n * interval '7 hours 13 minutes 1 second' AS moment,
       md5(n::text)::uuid AS token
FROM generate_series(1, 5000) n;

CREATE TABLE long_numbers AS
SELECT repeat((n * 7919 + 100000)::text, 100)::numeric AS a,
       repeat((n * 104729 + 1000000)::text, 40)::numeric AS b
FROM generate_series(1, 100) n;

CREATE TABLE lines AS
SELECT n AS id,
       format('Order %s was shipped to user%s@host%s.example after %s days of waiting, ref %s',
              n, n % 97, n % 13, n % 30, left(md5(n::text), 10)) AS line,
       format('Größe %s: café für Zoë, ещё %s раз, 東京 %s', n, n % 97, n % 13) AS accented
FROM generate_series(1, 2000) n;

-- The pages stay in their rows, and are not compressed.
CREATE TABLE pages (page text, quoted text, bytes bytea) WITH (toast_tuple_target = 8160);
INSERT INTO pages
SELECT page, to_json(page), convert_to(page, 'UTF8')
FROM (SELECT string_agg(line, '. ' ORDER BY id) AS page FROM lines
      GROUP BY id / 20 ORDER BY id / 20) joined;

CREATE TABLE orders AS
SELECT id, body, body::text AS source,
       ARRAY(SELECT (id * k) % 100 FROM generate_series(1, 20) k) AS codes
FROM generate_series(1, 1000) id, jsonb_build_object(
    'id', id, 'paid', id % 3 = 0,
    'buyer', jsonb_build_object('name', 'user' || id % 97, 'zip', 10000 + id),
    'items', (SELECT jsonb_agg(jsonb_build_object('sku', 's' || id * k % 500, 'count', k))
              FROM generate_series(1, 4) k)) body;

CREATE TYPE pair AS (low int, high int);
CREATE DOMAIN percentage AS int NOT NULL CHECK (VALUE BETWEEN 0 AND 100);

CREATE TABLE rates (id int PRIMARY KEY, rate int);
INSERT INTO rates SELECT n, n % 17 FROM generate_series(1, 1000) n;

CREATE FUNCTION checksum(steps int) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    total bigint := 0;
BEGIN
    FOR n IN 1..steps LOOP
        IF n % 3 = 0 THEN
            total := total + n * 2;
        ELSE
            total := (total * 31 + n) % 1000003;
        END IF;
    END LOOP;
    RETURN total;
END $$;

CREATE FUNCTION squares(size int) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    found_so_far int[] := '{}';
    square int;
    total bigint := 0;
BEGIN
    FOR n IN 1..size LOOP
        found_so_far := found_so_far || n;
        found_so_far[n] := found_so_far[n] * n;
    END LOOP;
    FOREACH square IN ARRAY found_so_far LOOP
        total := total + square;
    END LOOP;
    RETURN total;
END $$;

CREATE FUNCTION looked_up(size int) RETURNS SETOF int LANGUAGE plpgsql AS $$
DECLARE
    one record;
    result int;
BEGIN
    FOR one IN SELECT id FROM rates WHERE id <= size LOOP
        SELECT rate INTO STRICT result FROM rates WHERE id = one.id;
        RETURN NEXT result;
        IF one.id % 20 = 0 THEN
            EXECUTE 'SELECT rate FROM rates WHERE id = $1' INTO result USING one.id;
            RETURN QUERY SELECT result;
        END IF;
    END LOOP;
END $$;

CREATE PROCEDURE add_to(INOUT total bigint, amount int) LANGUAGE plpgsql AS $$
BEGIN
    total := total + amount;
END $$;

CREATE FUNCTION sum_by_calls(steps int) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    total bigint := 0;
BEGIN
    FOR n IN 1..steps LOOP
        CALL add_to(total, n);
    END LOOP;
    RETURN total;
END $$;

CREATE FUNCTION safe_quotient(a int, b int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    RETURN a / b;
EXCEPTION WHEN division_by_zero THEN
    RETURN 0;
END $$;

CREATE FUNCTION with_settings(n int) RETURNS int LANGUAGE plpgsql SECURITY DEFINER
SET search_path = public, pg_temp AS $$
BEGIN
    RETURN abs(n);
END $$;

-- The planner inlines the first two of these, and cannot inline the others.
CREATE FUNCTION doubled(n int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT n * 2';
CREATE FUNCTION rates_up_to(last int) RETURNS SETOF rates STABLE LANGUAGE sql
AS 'SELECT * FROM rates WHERE id <= last';
CREATE FUNCTION rate_of(wanted int) RETURNS int STABLE LANGUAGE sql
AS 'SELECT rate FROM rates WHERE id = wanted';
CREATE FUNCTION neighbours(n int) RETURNS SETOF pair LANGUAGE sql
AS 'VALUES (n - 1, n), (n, n + 1)';

-- Each call of rate_of is here in a statement of its own, so a query's cache does not help it.
CREATE FUNCTION sum_of_rates(size int) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    total bigint := 0;
BEGIN
    FOR n IN 1..size LOOP
        total := total + (SELECT rate_of(n));
    END LOOP;
    RETURN total;
END $$;

CREATE FUNCTION announce(id int) RETURNS bool LANGUAGE sql
AS $$ SELECT pg_notify('orders', id::text) IS NOT NULL $$;

CREATE TABLE stamped (id int, stamp int);
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.stamp := NEW.id * 2;
    RETURN NEW;
END $$;
CREATE TRIGGER before_row BEFORE INSERT ON stamped FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE TRIGGER after_row AFTER INSERT ON stamped FOR EACH ROW WHEN (NEW.id % 2 = 0)
EXECUTE FUNCTION stamp();

CREATE TABLE audited WITH (fillfactor = 40) AS SELECT * FROM rates;
CREATE TABLE audit (change bigint);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit SELECT (SELECT sum(rate) FROM new_rows) - (SELECT sum(rate) FROM old_rows);
    RETURN NULL;
END $$;
CREATE TRIGGER after_statement AFTER UPDATE ON audited
REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows EXECUTE FUNCTION audit();
