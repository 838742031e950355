# These tests run the operators, functions, input and output of the data types.
setup: setups/values.sql
tests:
  numeric-short:
    sql: SELECT sum(round(price * price / (price + id), 2) - price) FROM numbers

  numeric-long:
    sql: SELECT count(a * a), count(a * b), count(a / b) FROM long_numbers

  numeric-roots-and-logarithms:
    sql: |
      SELECT sum(round(sqrt(price::numeric(60, 50)), 6)), sum(round(ln(price), 6)),
             sum(round(price ^ 1.5, 2))
      FROM numbers WHERE id <= 150

  float-math-and-text:
    sql: |
      SELECT round(sum(sqrt(ratio) * sin(ratio) + ln(ratio))), count(ratio::text::float8)
      FROM numbers

  integer-input-output:
    sql: SELECT count(small::text::int), count(big::text::bigint) FROM numbers

  uuid-output:
    sql: SELECT count(token::text) FROM numbers, generate_series(1, 2)

  text-functions:
    sql: |
      SELECT sum(length(replace(upper(line), 'USER', 'u') || split_part(line, ' ', 6))),
             sum(strpos(accented, '東京')), max(translate(substr(accented, 7, 20), 'éü', 'eu')),
             count(*) FILTER (WHERE line LIKE '%host7%waiting%' OR accented ILIKE '%CAF%7')
      FROM lines WHERE id <= 1000

  text-normalize:
    sql: |
      SELECT sum(length(normalize(accented, NFD))), count(nullif(accented IS NORMALIZED, false))
      FROM lines WHERE id <= 200
    since: 13

  utf8-validation:
    sql: SELECT count(convert_from(bytes, 'UTF8')) FROM pages, generate_series(1, 10)

  bytea-encoding:
    sql: |
      SELECT count(decode(encode(bytes, 'hex'), 'hex')),
             count(decode(encode(bytes, 'base64'), 'base64'))
      FROM pages

  regex-match:
    sql: |
      SELECT count(*) FILTER (WHERE line ~ '(\w+)@(host1\d?)\.example.*ref [a-f]'),
             max(regexp_replace(line, '(\d+) days', '\1d', 'g'))
      FROM lines WHERE id <= 300

  # There are more patterns than the server keeps compiled.
  regex-compile:
    sql: |
      SELECT count(*) FROM lines
      WHERE id <= 50 AND line ~ ('^(Order|Refund) ' || id || '\s.*(\w+@[\w.]+|none).*\d+ days')

  # The zone is spelt out as a rule, since a server may lack the time zone database.
  date-arithmetic-and-text:
    sql: |
      SELECT max(date_trunc('month', moment + interval '1 month 3 days')),
             max(age(moment, '2019-06-01')), max(moment::text::timestamptz),
             max(to_date(to_char(moment, 'DD Mon YYYY'), 'DD Mon YYYY'))
      FROM numbers WHERE id <= 1000
    set: {timezone: "CET-1CEST,M3.5.0,M10.5.0/3"}

  date-extract:
    sql: |
      SELECT count(*) FROM numbers
      WHERE extract(year FROM moment) > 2019 AND extract(epoch FROM moment) > 0
    set: {timezone: GMT}

  json-input-output:
    sql: |
      SELECT count(source::json), count(source::jsonb), count(body::text),
             count(json_build_object('id', id, 'codes', codes))
      FROM orders WHERE id <= 400

  json-long-strings:
    sql: SELECT count(quoted::jsonb), count(to_json(page)) FROM pages, generate_series(1, 5)

  jsonb-operators:
    sql: |
      SELECT sum((body #>> '{buyer,zip}')::int), count(*) FILTER (WHERE body @> '{"paid": true}'),
             count(jsonb_set(body - 'paid', '{id}', '0')),
             count(jsonb_path_query_first(body, '$.items[*] ? (@.count > 2).sku'))
      FROM orders WHERE id <= 500

  json-table:
    sql: |
      SELECT sum(amount), max(sku), sum(JSON_VALUE(body, '$.id' RETURNING int)),
             count(JSON_OBJECT('sku' VALUE sku)), count(*) FILTER (WHERE sku IS JSON)
      FROM orders, JSON_TABLE(body, '$' COLUMNS (
        NESTED '$.items[*]' COLUMNS (sku text PATH '$.sku', amount int PATH '$.count')))
      WHERE id <= 200
    expect: Table Function Scan
    since: 17

  arrays-and-ranges:
    sql: |
      SELECT count(codes::text::int[]), sum(array_position(codes || id, 40)),
             sum((SELECT sum(code) FROM unnest(codes[3:8]) code)),
             count(*) FILTER (WHERE codes @> '{10,20}'),
             sum(upper(int4range(id, id + 50) * int4range(codes[1], 600)))
      FROM orders WHERE id <= 500

  full-text:
    sql: |
      SELECT round(sum(ts_rank(to_tsvector('english', line), 'ship & wait'))),
             count(ts_headline('english', line, 'ship & wait'))
      FROM lines WHERE id <= 100
