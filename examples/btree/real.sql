-- The files have no header, and quote every field, even an empty one.
\copy land_registry_price_paid_uk FROM 'pp-complete.csv' (FORMAT csv, ENCODING 'WIN1252', FORCE_NULL (postcode, paon, saon, street, locality, city, district))
