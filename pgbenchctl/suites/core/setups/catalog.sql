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
        EXECUTE format('CREATE ROLE team_%s', n);
    END LOOP;
    EXECUTE (SELECT format('GRANT %s TO manager', string_agg('team_' || n, ', '))
             FROM generate_series(1, 1000) n);
END $$;

VACUUM ANALYZE;
