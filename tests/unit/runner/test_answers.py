"""Two right servers give answers that agree, and a wrong one does not."""

import random

import pytest

from pgbenchctl.psql.masking import mask
from pgbenchctl.runner.clients.answers import Column, Digest, leeway_of

INTEGER, TEXT, REAL, DOUBLE, NUMERIC = 23, 25, 700, 701, 1700


def answer(sql, rows, types=(INTEGER, TEXT)):
    digest = Digest(leeway_of(mask(sql)))
    columns = [Column(name, oid) for name, oid in zip("kv", types, strict=False)]
    texts = [[None if value is None else str(value).encode() for value in row] for row in rows]
    digest.add(len(rows), columns, texts)
    return digest.answer()


def test_the_order_of_rows_never_counts_and_any_changed_row_does():
    rng = random.Random(1)
    for _ in range(50):
        rows = [(rng.randrange(5), rng.choice(["a", "", None])) for _ in range(rng.randint(1, 30))]
        ours = answer("SELECT k, v FROM t", rows)
        assert ours.agrees_with(answer("SELECT k, v FROM t", rng.sample(rows, len(rows))))
        other = {"a": "", "": None, None: "a"}[rows[0][1]]
        for wrong in (rows[1:], [*rows, rows[0]], [(rows[0][0], other), *rows[1:]]):
            assert not ours.agrees_with(answer("SELECT k, v FROM t", wrong))


@pytest.mark.parametrize(
    ("oid", "ours", "theirs", "agree"),
    [
        (DOUBLE, 0.1 + 0.2 + 0.3, 0.3 + 0.2 + 0.1, True),
        (DOUBLE, 1e-13, -2e-14, True),
        (DOUBLE, 1000, 1000.001, False),
        (DOUBLE, "NaN", "NaN", True),
        (DOUBLE, "Infinity", 1, False),
        (DOUBLE, 0, None, False),
        (REAL, 1000, 1000.1, True),
        (REAL, 1000, 1010, False),
        (NUMERIC, "1", "1.000000", True),
        (NUMERIC, "19.99", "19.98", False),
        (TEXT, "{0.6000000000000001}", "{0.5999999999999999}", True),
        (TEXT, "{0.6000000000000001}", "{0.6}", True),
        (TEXT, "1.10", "1.1", False),
    ],
)
def test_numbers_may_differ_by_rounding(oid, ours, theirs, agree):
    first, second = (answer("SELECT", [(1, value)], (INTEGER, oid)) for value in (ours, theirs))
    assert first.agrees_with(second) == agree


def test_numbers_that_change_rows_differ():
    ours, theirs = [(1, 10.0), (2, 20.0)], [(1, 20.0), (2, 10.0)]
    first, second = (answer("SELECT", rows, (INTEGER, DOUBLE)) for rows in (ours, theirs))
    assert not first.agrees_with(second)


ROWS = [(1, "a"), (2, "b"), (3, "c")]
OTHER_TIE = [(1, "a"), (2, "b"), (3, "z")]
OTHER_ROW = [(1, "a"), (2, "z"), (3, "c")]


@pytest.mark.parametrize(
    ("sql", "theirs", "agree"),
    [
        ("SELECT * FROM t LIMIT 3", OTHER_ROW, True),
        ("SELECT * FROM t LIMIT 3", ROWS[:2], False),
        ("SELECT * FROM t FETCH FIRST 3 ROWS ONLY", OTHER_ROW, True),
        ("SELECT * FROM (SELECT * FROM t LIMIT 3) AS s ORDER BY k", OTHER_ROW, True),
        ("SELECT k, min(v) OVER (ORDER BY k) FROM t LIMIT 3", OTHER_ROW, True),
        ("SELECT DISTINCT ON (k) * FROM t", OTHER_ROW, True),
        ("SELECT * FROM t WHERE v <> 'limit' -- limit", OTHER_ROW, False),
        ("SELECT * FROM t OFFSET 0", OTHER_ROW, False),
        ("SELECT * FROM t ORDER BY t.k DESC LIMIT 3", OTHER_TIE, True),
        ("SELECT * FROM t ORDER BY 1 LIMIT 3 OFFSET 5", OTHER_TIE, True),
        ("SELECT * FROM t ORDER BY k LIMIT 3", OTHER_ROW, False),
        ("SELECT * FROM t ORDER BY k, v LIMIT 3", OTHER_TIE, False),
        ("SELECT * FROM t ORDER BY k", OTHER_TIE, False),
    ],
)
def test_a_server_may_choose_the_rows_that_the_statement_leaves_open(sql, theirs, agree):
    assert answer(sql, ROWS).agrees_with(answer(sql, theirs)) == agree


@pytest.mark.parametrize(
    ("sql", "may_tie"),
    [
        ("SELECT k, v FROM t ORDER BY k LIMIT 3", False),
        ("SELECT k, v FROM t ORDER BY hidden LIMIT 3", True),
        ("SELECT k, count(*) FROM t GROUP BY k ORDER BY count(*) DESC LIMIT 3", True),
        ("SELECT * FROM (SELECT * FROM t ORDER BY k LIMIT 3) AS s", True),
        ("SELECT row_number() OVER (ORDER BY k), v FROM t", True),
    ],
)
def test_ties_that_cannot_be_told_from_the_rows_are_noted(sql, may_tie):
    assert answer(sql, ROWS).may_tie == may_tie


def test_an_aggregate_may_list_its_values_in_any_order():
    sql = "SELECT k, string_agg(v, ',') FROM t GROUP BY k"
    assert answer(sql, [(1, "a,b")]).agrees_with(answer(sql, [(1, "b,a")]))
    assert not answer(sql, [(1, "a,b")]).agrees_with(answer(sql, [(1, "a,c")]))


def test_what_describes_the_server_is_not_compared():
    for sql in ("EXPLAIN SELECT 1", "SELECT version()", "SELECT count(*) FROM pg_catalog.pg_class"):
        assert leeway_of(sql) is None
    assert leeway_of("SELECT pg_sleep(1), pg_catalog.count(*), version FROM releases")


def test_a_name_of_the_user_may_start_with_pg():
    assert leeway_of("SELECT pg_rating FROM pg_search_documents")
    assert leeway_of("SELECT pg_relation_size(x) FROM t") is None


SWAPPED, TIED = [ROWS[1], ROWS[0], ROWS[2]], [(1, "a"), (1, "b")]


@pytest.mark.parametrize(
    ("sql", "ours", "theirs", "agree"),
    [
        ("SELECT * FROM t ORDER BY v;", ROWS, SWAPPED, False),
        ('SELECT "t".* FROM t ORDER BY "t"."k" DESC LIMIT 9', ROWS, SWAPPED, False),
        ("SELECT * FROM t ORDER BY k", TIED, TIED[::-1], True),
        ("SELECT a.k, a.v FROM a, b ORDER BY b.k", ROWS, SWAPPED, True),
        ("SELECT * FROM (SELECT * FROM t ORDER BY k) s", ROWS, SWAPPED, True),
    ],
)
def test_the_order_counts_as_far_as_the_statement_fixes_it(sql, ours, theirs, agree):
    assert answer(sql, ours).agrees_with(answer(sql, theirs)) == agree


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM t WHERE k = 1 LIMIT 1",
        "SELECT * FROM t ORDER BY k LIMIT 1",
        "SELECT 1, ARRAY(SELECT v FROM t)",
    ],
)
def test_the_strict_answer_has_what_the_server_chose(sql):
    ours, theirs = answer(sql, [(1, "19")]), answer(sql, [(1, "91")])
    assert ours.agrees_with(theirs)
    assert not ours.strict.agrees_with(theirs.strict)
