"""These are the table and the statements of the sysbench microbenchmarks."""

from dataclasses import replace

from pgbenchctl.model.suite.statements import Parameter, Statement, StatementData

_UNIFORM = Parameter("uniform")
# These fill the columns c and pad.
_C = Parameter("digits", 10)
_PAD = Parameter("digits", 5)
# This counts the heap and both indexes, just after the load.
_BYTES_PER_ROW = 270
# A heap page holds 37 rows and an index page a few hundred, so these strides miss no page.
_EVERY_HEAP_PAGE = "ANY (ARRAY(SELECT generate_series({first}, {last}, 18)))"
_EVERY_INDEX_PAGE = "ANY (ARRAY(SELECT generate_series({first}, {last}, 100)))"

# Each event of these families is one transaction.
TRANSACTIONAL = frozenset(
    {
        "read-only",
        "read-only-simple",
        "read-only-sum",
        "read-only-order",
        "read-only-distinct",
        "write-only",
        "read-write",
    }
)


def dataset(rows: int, tables: int, primary_key: bool) -> StatementData:
    key = ", PRIMARY KEY (id)" if primary_key else ""
    table = (
        "CREATE TABLE sbtest{n} (id serial, k integer DEFAULT 0 NOT NULL, "
        f"c char(120) DEFAULT '' NOT NULL, pad char(60) DEFAULT '' NOT NULL{key})"
    )
    return StatementData(
        rows=rows,
        tables=tables,
        bytes=rows * tables * _BYTES_PER_ROW,
        create=(table,) if primary_key else (table, "CREATE INDEX xid{n} ON sbtest{n} (id)"),
        copy="COPY sbtest{n} (k, c, pad) FROM STDIN",
        columns=(_UNIFORM, _C, _PAD),
        insert="INSERT INTO sbtest{n} (k, c, pad) VALUES",
        after_copy=("CREATE INDEX k_{n} ON sbtest{n} (k)",),
        relations=("sbtest{n}", "sbtest{n}_pkey" if primary_key else "xid{n}", "k_{n}"),
        # c and pad are unique random strings: a new sample of them cannot change a plan.
        analyze="ANALYZE sbtest{n} (id, k)",
        touch=(
            f"SELECT count(pad) FROM sbtest{{n}} WHERE id = {_EVERY_HEAP_PAGE}",
            f"SELECT count(k) FROM sbtest{{n}} WHERE k = {_EVERY_INDEX_PAGE}",
        ),
        dirty=f"UPDATE sbtest{{n}} SET k = k + 1 WHERE id = {_EVERY_HEAP_PAGE}",
    )


def _in_list(columns: str, key: str, values: Parameter) -> Statement:
    marks = ", ".join("?" * values.size)
    return Statement(
        "points", f"SELECT {columns} FROM sbtest{{n}} WHERE {key} IN ({marks})", (values,)
    )


def _span(label: str, columns: str, key: str, width: int, suffix: str = "") -> Statement:
    sql = f"SELECT {columns} FROM sbtest{{n}} WHERE {key} BETWEEN ? AND ?{suffix}"
    return Statement(label, sql, (Parameter("span", width),))


def _write(label: str, sql: str, *parameters: Parameter) -> Statement:
    return Statement(label, sql, parameters, writes=True)


def _update_c(row: Parameter) -> Statement:
    return _write("update-c", "UPDATE sbtest{n} SET c = ? WHERE id = ?", _C, row)


def _delete(row: Parameter) -> Statement:
    return _write("delete", "DELETE FROM sbtest{n} WHERE id = ?", row)


def event(family: str, width: int, rows: int) -> tuple[Statement, ...]:
    """Return the statements of one event of a family, where `width` is the published `range`."""
    point = Statement("point", "SELECT c FROM sbtest{n} WHERE id = ?", (_UNIFORM,))
    ten_points = replace(point, repeat=10)
    simple = _span("range", "c", "id", width)
    total = _span("sum", "SUM(k)", "id", width)
    order = _span("order", "c", "id", width, " ORDER BY c")
    distinct = _span("distinct", "DISTINCT c", "id", width, " ORDER BY c")
    scan = Statement("scan", "SELECT * FROM sbtest{n} WHERE length(c) < 0")
    listed = Parameter("uniform", width)

    update_k = _write("update-k", "UPDATE sbtest{n} SET k = k + 1 WHERE id = ?", _UNIFORM)
    update_list = _write(
        "update-list",
        f"UPDATE sbtest{{n}} SET c = ? WHERE id IN ({', '.join('?' * 10)})",
        _C,
        Parameter("uniform", 10),
    )
    reinsert = _write(
        "insert",
        "INSERT INTO sbtest{n} (id, k, c, pad) VALUES (?, ?, ?, ?)",
        Parameter("previous"),
        _UNIFORM,
        _C,
        _PAD,
    )
    insert = _write(
        "insert", "INSERT INTO sbtest{n} (k, c, pad) VALUES (?, ?, ?)", _UNIFORM, _C, _PAD
    )

    reads = (ten_points, simple, total, order, distinct)
    writes = (update_k, _update_c(_UNIFORM), _delete(_UNIFORM), replace(reinsert, table="previous"))
    return {
        "point-query": (point,),
        "hot-points": (_in_list("c", "id", Parameter("fixed", width, first=rows // 2 + 1)),),
        "points-covered-pk": (_in_list("id", "id", listed),),
        "points-notcovered-pk": (_in_list("id, c", "id", listed),),
        "points-covered-si": (_in_list("k", "k", listed),),
        "points-notcovered-si": (_in_list("k, c", "k", listed),),
        "random-points": (_in_list("c", "id", listed),),
        "range-covered-pk": (_span("range", "id", "id", width + 1),),
        "range-notcovered-pk": (_span("range", "id, c", "id", width + 1),),
        "range-covered-si": (_span("range", "k", "k", width + 1),),
        "range-notcovered-si": (_span("range", "k, c", "k", width + 1),),
        "scan": (replace(scan, table="client", plain_text=True),),
        "read-only": reads,
        "read-only-simple": (ten_points, simple),
        "read-only-sum": (ten_points, total),
        "read-only-order": (ten_points, order),
        "read-only-distinct": (ten_points, distinct),
        "read-only-count": (_span("count", "count(c)", "id", width),),
        "update-inlist": (update_list,),
        "update-index": (update_k,),
        "update-nonindex": (_update_c(_UNIFORM),),
        "update-one": (_update_c(Parameter("fixed")),),
        "update-zipf": (_update_c(Parameter("zipf", skew=0.8)),),
        "write-only": writes,
        "read-write": reads + writes,
        "delete": (_delete(Parameter("existing")),),
        "insert": (replace(insert, plain_text=True),),
    }[family]
