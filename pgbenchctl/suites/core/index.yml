# These tests search indexes of every method, most of them many times within one statement.
setup: setups/indexes.sql
tests:
  btree-unique:
    sql: |
      SELECT sum((SELECT account FROM entries WHERE id = n * 29)) FROM generate_series(1, 1000) n
    expect: Index Scan using entries_pkey

  btree-duplicates:
    sql: |
      SELECT sum((SELECT count(*) FROM entries WHERE status = n)) FROM generate_series(1, 25) n
    expect: Index Only Scan using entries_status

  btree-backward-from-row:
    sql: |
      SELECT sum(account) FROM generate_series(1, 200) n, LATERAL (
        SELECT account FROM entries WHERE (region, account) < (n % 5, n * 20)
        ORDER BY region DESC, account DESC LIMIT 50) page
    expect: Index Only Scan Backward using entries_region_account

  # Neighbouring keys share a leaf page, so one descent can serve many of them.
  btree-array-dense:
    sql: SELECT count(*) FROM entries WHERE id = ANY (ARRAY(SELECT generate_series(1, 3000)))
    expect: Index Only Scan using entries_pkey

  # Here every key is on a page of its own.
  btree-array-sparse:
    sql: |
      SELECT sum((SELECT count(*) FROM entries
                  WHERE id = ANY (ARRAY[n, n + 5000, n + 10000, n + 15000, n + 20000, n + 25000])))
      FROM generate_series(1, 200) n
    expect: Index Only Scan using entries_pkey

  btree-two-arrays:
    sql: |
      SELECT sum((SELECT count(*) FROM entries
                  WHERE region IN (0, 2, 4) AND region >= 0 AND account > 10 AND account > n
                    AND account = ANY (ARRAY(SELECT generate_series(n, n + 400, 4)))))
      FROM generate_series(1, 10) n
    expect: Index Only Scan using entries_region_account

  # The index is on (region, account), and there are five regions.
  btree-missing-leading-column:
    sql: SELECT count(*) FROM entries WHERE account BETWEEN 3000 AND 3010
    set: {enable_seqscan: off}

  hash-lookup:
    sql: |
      SELECT count((SELECT id FROM entries WHERE code = left(s.code, 12)))
      FROM samples s WHERE id <= 1000
    expect: Index Scan using entries_code

  # The rare tag lets the scan skip through the posting tree of the common one.
  gin-common-and-rare-key:
    sql: |
      SELECT sum((SELECT count(*) FROM tagged WHERE tags @> ARRAY[n % 2, 1000 + n]))
      FROM generate_series(1, 100) n
    expect: Bitmap Index Scan

  # Most of these keys are not in the index, so the time goes into starting the scan.
  gin-many-keys:
    sql: SELECT count(*) FROM tagged WHERE tags && ARRAY(SELECT generate_series(5980, 6980))
    set: {enable_seqscan: off}
    expect: Bitmap Index Scan

  gin-jsonb:
    sql:
      - |
        SELECT sum((SELECT count(*) FROM documents
                    WHERE body @> jsonb_build_object('owner', n) AND body ?| ARRAY['kind', 'f1']))
        FROM generate_series(1, 20) n
      - |
        SELECT sum((SELECT count(*) FROM documents
                    WHERE layout @@ format('$.size.w == %s && $.size.h == 7', n)::jsonpath))
        FROM generate_series(1, 20) n
    set: {enable_seqscan: off}
    expect: Bitmap Index Scan

  gin-text-prefix:
    sql: |
      SELECT sum((SELECT count(*) FROM documents
                  WHERE words @@ format('x%s:* & (w1:* | w20)', n)::tsquery))
      FROM generate_series(10, 19) n
    set: {enable_seqscan: off}
    expect: Bitmap Index Scan

  # By itself, the negated condition would have to read the whole index.
  gin-negation:
    sql: |
      SELECT sum((SELECT count(*) FROM documents
                  WHERE words @@ ('x' || n)::tsquery AND words @@ '!w3'))
      FROM generate_series(1, 10) n
    set: {enable_seqscan: off}
    expect: Bitmap Index Scan

  gist-overlap:
    sql:
      - SELECT sum((SELECT count(id) FROM regions WHERE spot <@ p.area)) FROM probes p
      - SELECT sum((SELECT count(id) FROM regions WHERE area && p.area)) FROM probes p
      - SELECT sum((SELECT count(id) FROM regions WHERE span && p.span)) FROM probes p
    set: {enable_seqscan: off, enable_indexscan: off}
    expect: Bitmap Index Scan

  # The index has only the bounding box of a circle, so those distances are checked and reordered.
  gist-nearest:
    sql:
      - |
        SELECT round(sum(distance)) FROM probes p, LATERAL (
          SELECT spot <-> p.spot AS distance FROM regions ORDER BY distance LIMIT 20) nearest
      - |
        SELECT round(sum(distance)) FROM probes p, LATERAL (
          SELECT disc <-> p.spot AS distance FROM regions ORDER BY distance LIMIT 5) nearest
    expect: [Index Only Scan using regions_spot, Index Scan using regions_disc]

  spgist-spatial:
    sql:
      - SELECT sum((SELECT count(id) FROM places WHERE quad <@ p.area)) FROM probes p
      - SELECT sum((SELECT count(id) FROM places WHERE kd <@ p.area)) FROM probes p
      - SELECT sum((SELECT count(id) FROM places WHERE area && p.area)) FROM probes p
      - SELECT sum((SELECT count(id) FROM places WHERE span && p.span)) FROM probes p
      - |
        SELECT round(sum(distance)) FROM probes p, LATERAL (
          SELECT quad <-> p.spot AS distance FROM places ORDER BY distance LIMIT 5) nearest
      - |
        SELECT round(sum(distance)) FROM probes p, LATERAL (
          SELECT kd <-> p.spot AS distance FROM places ORDER BY distance LIMIT 5) nearest
    set: {enable_seqscan: off}
    expect: [Index Only Scan using places_quad, Index Only Scan using places_kd]

  # The planner has to see that the function asks for a prefix.
  spgist-text-prefix:
    sql: |
      SELECT count(*) FROM places
      WHERE starts_with(path, '/d3/d1') OR path ^@ '/d5/d2' OR path = '/d1/d1/f1'

  brin-minmax-and-inclusion:
    sql:
      - |
        SELECT sum((SELECT count(*) FROM readings WHERE id BETWEEN n AND n + 5))
        FROM generate_series(100, 2000, 100) n
      - |
        SELECT sum((SELECT count(*) FROM readings WHERE span @> n))
        FROM generate_series(100, 2000, 100) n
    set: {enable_seqscan: off}
    expect: Bitmap Index Scan

  brin-bloom-and-multi:
    sql: |
      SELECT sum((SELECT count(*) FROM readings WHERE sensor = n * 30)),
             sum((SELECT count(*) FROM readings WHERE level = n * 101))
      FROM generate_series(1, 15) n
    set: {enable_seqscan: off}
    expect: Bitmap Index Scan
    since: 14
