-- The columns of HM Land Registry's Price Paid Data, in the order of its CSV files.
CREATE TABLE land_registry_price_paid_uk (
    transaction uuid,
    price numeric,
    transfer_date date,
    postcode text,
    property_type char(1),
    newly_built boolean,
    duration char(1),
    paon text,
    saon text,
    street text,
    locality text,
    city text,
    district text,
    county text,
    ppd_category_type char(1),
    record_status char(1)
);

CREATE TABLE index_test (LIKE land_registry_price_paid_uk, always_null text);
