# These tests time the planner itself, and then queries whose speed rests on one of its choices.
setup: setups/orders.sql

tests:
  plan-join-of-8:
    measure: planning
    sql: |
      SELECT r.name, top.name, sum(o.cents)
      FROM orders o
      JOIN customers c ON c.id = o.customer_id
      JOIN regions r ON r.id = c.region_id
      JOIN customers payer ON payer.id = o.payer_id
      JOIN products p ON p.id = o.product_id
      JOIN categories k ON k.id = p.category_id
      JOIN categories top ON top.id = k.parent_id
      JOIN tickets t ON t.customer_id = c.id
      WHERE r.country = 3 AND o.placed >= '2022-01-01' AND payer.points > 500
      GROUP BY r.name, top.name

  # From 12 tables on, the genetic optimizer searches for the order of the joins.
  plan-join-genetic:
    measure: planning
    sql: |
      SELECT count(*)
      FROM orders o, customers c, customers payer, customers referrer, regions r, regions pr,
           products p, categories k1, categories k2, categories k3, tickets t, addresses a
      WHERE c.id = o.customer_id AND payer.id = o.payer_id AND referrer.id = c.referrer_id
        AND r.id = c.region_id AND pr.id = payer.region_id AND p.id = o.product_id
        AND k1.id = p.category_id AND k2.id = k1.parent_id AND k3.id = k2.parent_id
        AND t.customer_id = c.id AND a.id = t.id AND r.country = 3

  plan-outer-joins:
    measure: planning
    sql: |
      SELECT o.id, buyer.label, buyer.known, item.price, item.category, t.urgent
      FROM orders o
      LEFT JOIN (SELECT c.id, coalesce(r.name, c.name) AS label, true AS known
                 FROM customers c LEFT JOIN regions r ON r.id = c.region_id) buyer
        ON buyer.id = o.customer_id
      LEFT JOIN (SELECT p.id, coalesce(p.cents, 0) AS price, k.name AS category
                 FROM products p FULL JOIN categories k ON k.id = p.category_id) item
        ON item.id = o.product_id
      LEFT JOIN (SELECT customer_id, priority > 3 AS urgent FROM tickets) t
        ON t.customer_id = buyer.id
      LEFT JOIN LATERAL (SELECT a.city + o.quantity AS zone FROM addresses a WHERE a.id = o.id) z
        ON true
      WHERE o.placed = '2021-03-01' AND coalesce(z.zone, 0) < 50

  plan-subqueries:
    measure: planning
    sql: |
      WITH recent AS (SELECT * FROM orders WHERE placed >= '2022-06-01'),
           totals AS MATERIALIZED (SELECT customer_id, sum(cents) AS cents FROM orders GROUP BY 1)
      SELECT c.name, t.cents, (SELECT max(placed) FROM orders WHERE customer_id = c.id)
      FROM customers c JOIN totals t ON t.customer_id = c.id
      WHERE EXISTS (SELECT FROM recent WHERE customer_id = c.id)
        AND NOT EXISTS (SELECT FROM tickets WHERE customer_id = c.id AND is_open)
        AND c.region_id IN (SELECT region_id FROM addresses GROUP BY 1 HAVING count(*) > 10)
        AND (c.points > ALL (SELECT quantity FROM orders WHERE payer_id = c.id)
             OR EXISTS (SELECT FROM categories WHERE id = c.referrer_id))

  plan-set-operations:
    measure: planning
    sql: |
      (SELECT customer_id FROM orders WHERE placed = '2021-01-01'
       UNION SELECT payer_id FROM orders WHERE product_id = 7
       UNION SELECT referrer_id FROM customers WHERE id < 100
       UNION SELECT customer_id FROM tickets WHERE queue = 3)
      INTERSECT
      SELECT id FROM (SELECT id, points FROM customers UNION ALL SELECT id, city FROM addresses
                      UNION ALL SELECT id, cents FROM products) scored
      WHERE points > 20
      EXCEPT SELECT customer_id FROM tickets WHERE is_open
      ORDER BY 1 LIMIT 10

  plan-union-all-of-100:
    measure: planning
    sql: SELECT question, sum(score) FROM scores WHERE id < 10 GROUP BY question

  plan-partial-indexes:
    measure: planning
    sql: |
      SELECT id FROM tickets
      WHERE queue = 3 AND priority = 2 AND customer_id < 5000
         OR queue = 7 AND priority > 3
         OR is_open AND priority IN (1, 2) AND customer_id = 614
         OR lower(subject) = 'subject 7'
         OR subject LIKE 'Subject 99%'
         OR id % 100 = 5 AND (priority, id) < (1, 500)

  plan-extended-statistics:
    measure: planning
    sql: |
      SELECT a.city, a.region_id, b.city, count(*) FROM addresses a JOIN addresses b USING (id)
      WHERE a.postcode IN (40, 41, 42, 43, 80, 81) AND a.city IN (10, 20) AND a.region_id <= 11
        AND (a.city = 10 OR a.region_id = 11)
        AND b.postcode BETWEEN 40 AND 90 AND b.city = 10 AND b.region_id = 6
        AND b.postcode NOT IN (44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59)
      GROUP BY a.city, a.region_id, b.city

  plan-views-and-row-security:
    measure: planning
    sql: |
      SELECT t.subject, o.customer, o.region, o.product
      FROM clerk_tickets t JOIN order_details o USING (customer_id)
      WHERE t.priority = 2 AND o.status = 'open'

  # The plan is cached, so much of the time goes to starting and ending the executor.
  generic-plan:
    protocol: prepared
    set: {plan_cache_mode: force_generic_plan}
    sql: |
      SELECT customer, region, product, category FROM order_details
      WHERE id IN ($1, $1 + 100, $1 + 200, $1 + 300, $1 + 400, $1 + 500)
    values: SELECT 1 + g * 613 % 29000 FROM generate_series(1, 200) g

  # The subquery's expression can only be looked up in its index if the subquery is pulled up.
  pull-up-under-outer-join:
    sql: |
      SELECT count(namesake.id), count(r.id)
      FROM customers c
      LEFT JOIN (SELECT id, region_id, lower(name) AS name FROM customers) namesake
        ON namesake.name = lower(c.name)
      LEFT JOIN (SELECT id + 0 AS id FROM regions) r ON r.id = namesake.region_id
      WHERE c.id <= 40

  # The filter makes the join an inner one, and can then use the index on its expression.
  filter-above-outer-join:
    sql: |
      SELECT sum(o.cents) FROM orders o
      LEFT JOIN (SELECT id, lower(name) AS name FROM customers) c ON c.id = o.customer_id
      WHERE c.name = $1
    values: SELECT lower(name) FROM customers WHERE id <= 50 ORDER BY id

  # Neither the outer join nor the join of the table to itself is needed for the answer.
  needless-joins:
    sql: |
      SELECT sum(a.quantity + b.quantity)
      FROM orders a JOIN orders b USING (id) LEFT JOIN customers c ON c.id = a.customer_id
      WHERE a.id <= 10000

  # The schema alone answers the first count, and the first match answers the second.
  needless-scans:
    sql: |
      SELECT (SELECT count(*) FROM orders WHERE quantity IS NULL),
             (SELECT DISTINCT status FROM orders WHERE status = 'done')

  # The unique email decides the other keys, so they need not be compared.
  needless-group-keys:
    sql: |
      SELECT count(*) FROM (SELECT FROM customers WHERE id <= 5000
                            GROUP BY region_id, points, name, email) groups

  min-max-and-limit-by-index:
    sql: |
      SELECT min(placed), max(placed),
             (SELECT id FROM orders WHERE status = 'open' ORDER BY id DESC LIMIT 1)
      FROM orders
    expect: [Result, Limit]

  or-list:
    sql: |
      SELECT count(*) FROM orders
      WHERE product_id = 11 OR product_id = 32 OR product_id = 53 OR product_id = 74
         OR product_id = 95 OR product_id = 116 OR product_id = 137 OR product_id = 158
         OR product_id = 179 OR product_id = 200 OR product_id = 221 OR product_id = 242
         OR product_id = 263 OR product_id = 284 OR product_id = 305 OR product_id = 326

  # No index serves these lists, so each row is checked against both.
  in-lists-as-filter:
    sql: SELECT count(*) FROM orders WHERE payer_id = ANY ($1) OR cents = ANY ($2)
    values: |
      SELECT array_agg(g * 97), array_agg(g * 613) FROM generate_series(1, 50) g

  not-in-list-as-filter:
    sql: SELECT count(*) FROM customers WHERE points <> ALL ($1)
    values: SELECT array_agg(g * 7) FROM generate_series(1, 100) g

  in-values-list:
    sql: |
      SELECT count(*) FROM orders
      WHERE customer_id IN (VALUES (11), (613), (1201), (2503), (3877), (4447), (5903), (7919),
                                   (9001), (11003), (13007), (15013), (17011), (19001))

  correlated-in-subquery:
    sql: |
      SELECT count(*) FROM tickets t
      WHERE t.queue IN (SELECT r.id FROM regions r WHERE r.country = t.priority)

  # Both branches can be read in order from an index.
  union-of-indexed-columns:
    sql: |
      SELECT count(*) FROM (SELECT id FROM customers WHERE id <= 8000
                            UNION SELECT customer_id FROM orders WHERE customer_id <= 8000) ids

  # A plan that starts quickly beats one that is cheapest for all rows.
  union-all-with-limit:
    sql: |
      SELECT count(*) FROM (
        (SELECT o.id FROM orders o JOIN customers c ON c.id = o.customer_id
         UNION ALL
         SELECT o.id FROM orders o JOIN customers c ON c.id = o.payer_id)
        LIMIT 20) head

  # If the outer query knows the order of the CTE, it need not read all of it.
  order-of-materialized-cte:
    sql: |
      WITH sorted AS MATERIALIZED (SELECT email FROM customers ORDER BY email)
      SELECT email FROM sorted ORDER BY email OFFSET 2000 LIMIT 1
    expect: CTE Scan

  # An index has the same keys, but lists the product first.
  group-keys-in-index-order:
    set: {enable_hashagg: "off"}
    sql: |
      SELECT (SELECT count(*) FROM (SELECT count(*) FROM orders WHERE product_id <= 100
                                    GROUP BY quantity, product_id) groups),
             (SELECT count(*) FROM (SELECT DISTINCT quantity, product_id FROM orders
                                    WHERE product_id <= 100) pairs)

  # The condition is on a key of every set, so it can filter rows before they are grouped.
  having-under-grouping-sets:
    sql: |
      SELECT product_id, status, count(*) FROM orders
      GROUP BY GROUPING SETS ((product_id, status), (product_id)) HAVING product_id = 7

  # An index can serve the range once it is rewritten as two comparisons.
  range-as-index-bounds:
    sql: SELECT count(*) FROM orders WHERE placed <@ daterange('2021-01-01', '2021-03-01')
