-- These tables have an index of every method, for the groups index and index-build.

-- This scatters n over 0 to size - 1, in the same way on every version.
CREATE FUNCTION scatter(n int, size int) RETURNS int IMMUTABLE LANGUAGE sql
AS 'SELECT (hashint4(n) & 2147483647) % size';

CREATE TABLE entries AS
SELECT n AS id, n % 5 AS region, scatter(n, 6000) AS account, scatter(-n, 50) AS status,
       left(md5(n::text), 12) AS code
FROM generate_series(1, 30000) n;
ALTER TABLE entries ADD PRIMARY KEY (id);
CREATE INDEX entries_status ON entries (status);
CREATE INDEX entries_region_account ON entries (region, account);
CREATE INDEX entries_code ON entries USING hash (code);

-- Each row has a very common tag, a fairly common one and a rare one.
CREATE TABLE tagged AS
SELECT ARRAY[n % 2, 10 + scatter(n, 100), 1000 + scatter(-n, 5000)] AS tags
FROM generate_series(1, 20000) n;
CREATE INDEX tagged_tags ON tagged USING gin (tags);

CREATE TABLE documents AS
SELECT n AS id,
       jsonb_build_object('kind', 'k' || n % 20, 'owner', scatter(n, 500), 'f' || n % 300, true)
           AS body,
       jsonb_build_object('size', jsonb_build_object('w', n % 40, 'h', scatter(n, 40))) AS layout,
       to_tsvector('simple', format('all w%s w%s x%s', n % 30, scatter(n, 300), scatter(-n, 2000)))
           AS words
FROM generate_series(1, 4000) n;
CREATE INDEX documents_body ON documents USING gin (body);
CREATE INDEX documents_layout ON documents USING gin (layout jsonb_path_ops);
CREATE INDEX documents_words ON documents USING gin (words);

-- The tests of index-build take their rows from this table, which has no index.
CREATE TABLE samples AS
SELECT n AS id, scatter(n, 1000000) AS number, scatter(n, 20) AS status, md5(n::text) AS code,
       format('/d%s/d%s/f%s', n % 7, scatter(n, 40), n) AS path,
       ARRAY[0, 10 + scatter(n, 50), 100 + scatter(-n, 1000)] AS tags,
       point(x, y) AS spot, box(point(x, y), point(x + n % 20, y + n % 13)) AS area,
       int4range(x * 100, x * 100 + 1 + n % 200) AS span,
       inet '10.0.0.0' + scatter(n, 1000000) AS address
FROM generate_series(1, 5000) n, scatter(n, 1000) x, scatter(-n, 1000) y;

CREATE TABLE probes AS SELECT spot, area, span FROM samples WHERE id <= 40;

CREATE TABLE regions AS SELECT id, spot, area, span, circle(spot, id % 9) AS disc FROM samples;
CREATE INDEX regions_spot ON regions USING gist (spot);
CREATE INDEX regions_area ON regions USING gist (area);
CREATE INDEX regions_span ON regions USING gist (span);
CREATE INDEX regions_disc ON regions USING gist (disc);

CREATE TABLE places AS SELECT id, spot AS quad, spot AS kd, path, area, span FROM samples;
CREATE INDEX places_quad ON places USING spgist (quad);
CREATE INDEX places_kd ON places USING spgist (kd kd_point_ops);
CREATE INDEX places_path ON places USING spgist (path);
CREATE INDEX places_area ON places USING spgist (area);
CREATE INDEX places_span ON places USING spgist (span);

-- The pages are nearly empty, so that a search costs more in the index than in the table.
CREATE TABLE readings WITH (fillfactor = 10) AS
SELECT n AS id, int4range(n, n + 3) AS span, n / 4 AS sensor,
       CASE WHEN n % 50 = 0 THEN -n ELSE n END AS level
FROM generate_series(1, 3000) n;
CREATE INDEX readings_id ON readings USING brin (id) WITH (pages_per_range = 1);
CREATE INDEX readings_span ON readings USING brin (span) WITH (pages_per_range = 1);
DO $$
BEGIN
    IF current_setting('server_version_num')::int >= 140000 THEN
        CREATE INDEX readings_sensor ON readings USING brin (sensor int4_bloom_ops)
            WITH (pages_per_range = 1);
        CREATE INDEX readings_level ON readings USING brin (level int4_minmax_multi_ops)
            WITH (pages_per_range = 1);
    END IF;
END $$;

CREATE TABLE counters AS
SELECT n AS id, n % 10 AS status, 0 AS hits FROM generate_series(1, 1000) n;
CREATE UNIQUE INDEX ON counters (id);
CREATE INDEX ON counters (status);
CREATE INDEX ON counters (hits);
