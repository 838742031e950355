-- This catalog has many tables, functions and roles, for the group ddl.

CREATE SCHEMA crowded;
CREATE ROLE manager;
CREATE ROLE visitor;

DO $$
BEGIN
    FOR n IN 1..100 LOOP
        EXECUTE format('CREATE TABLE crowded.table_%s (id int, amount int, day date)', n);
    END LOOP;
    FOR n IN 1..1000 LOOP
        EXECUTE format('CREATE FUNCTION crowded.function_%s(int) RETURNS int IMMUTABLE
                        LANGUAGE internal AS ''int4abs''', n);
    END LOOP;
    FOR n IN 1..2000 LOOP
        EXECUTE format('CREATE ROLE team_%s', n);
    END LOOP;
    EXECUTE (SELECT format('GRANT %s TO manager', string_agg('team_' || n, ', '))
             FROM generate_series(1, 2000) n);
END $$;

INSERT INTO crowded.table_1 VALUES (1, 10, '2020-01-01');

CREATE VIEW crowded_columns AS
SELECT * FROM information_schema.columns WHERE table_schema = 'crowded';

-- The loader analyses only ordinary tables, and the catalogs have grown.
VACUUM ANALYZE;
