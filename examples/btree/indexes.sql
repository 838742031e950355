BEGIN;

CREATE UNIQUE INDEX uidx ON index_test (transaction);
INSERT INTO index_test SELECT * FROM land_registry_price_paid_uk;
REINDEX INDEX uidx;
DROP INDEX uidx;
TRUNCATE index_test;

CREATE INDEX ccl ON index_test (county, city, locality);
INSERT INTO index_test SELECT * FROM land_registry_price_paid_uk;
REINDEX INDEX ccl;
DROP INDEX ccl;
TRUNCATE index_test;

CREATE INDEX ccl_collated ON index_test (county COLLATE "en-US-x-icu", city, locality);
INSERT INTO index_test SELECT * FROM land_registry_price_paid_uk;
REINDEX INDEX ccl_collated;
DROP INDEX ccl_collated;
TRUNCATE index_test;

CREATE INDEX accl ON index_test (always_null, county, city, locality);
INSERT INTO index_test SELECT * FROM land_registry_price_paid_uk;
REINDEX INDEX accl;
DROP INDEX accl;
TRUNCATE index_test;

CREATE INDEX tnt ON index_test (transfer_date, newly_built, transaction);
INSERT INTO index_test SELECT * FROM land_registry_price_paid_uk;
REINDEX INDEX tnt;
DROP INDEX tnt;
TRUNCATE index_test;

COMMIT;
