"""The published names of the tests, in report order, and the queries in one event of each."""

SYSBENCH32 = {
    "point": """hot-points point-query points-covered-pk points-covered-si points-notcovered-pk
        points-notcovered-si random-points_range=10 random-points_range=100
        random-points_range=1000""",
    "range": "range-covered-pk range-covered-si range-notcovered-pk range-notcovered-si scan",
    "range-agg": """read-only-count read-only-distinct read-only-order read-only_range=10
        read-only_range=100 read-only_range=10000 read-only-simple read-only-sum""",
    "write": """delete insert read-write_range=10 read-write_range=100 update-index update-inlist
        update-nonindex update-one update-zipf write-only""",
}
SYSBENCH42 = """
    hot-points_range=100 point-query.pre_range=100 point-query_range=100
    points-covered-pk.pre_range=100 points-covered-pk_range=100 points-covered-si.pre_range=100
    points-covered-si_range=100 points-notcovered-pk.pre_range=100 points-notcovered-pk_range=100
    points-notcovered-si.pre_range=100 points-notcovered-si_range=100 random-points.pre_range=1000
    random-points.pre_range=100 random-points.pre_range=10 random-points_range=1000
    random-points_range=100 random-points_range=10 range-covered-pk.pre_range=100
    range-covered-pk_range=100 range-covered-si.pre_range=100 range-covered-si_range=100
    range-notcovered-pk.pre_range=100 range-notcovered-pk_range=100
    range-notcovered-si.pre_range=100 range-notcovered-si_range=100 read-only.pre_range=10000
    read-only.pre_range=100 read-only.pre_range=10 read-only_range=10000 read-only_range=100
    read-only_range=10 scan_range=100 delete_range=100 insert_range=100 read-write_range=100
    read-write_range=10 update-index_range=100 update-inlist_range=100 update-nonindex_range=100
    update-one_range=100 update-zipf_range=100 write-only_range=10000"""

_QUERIES = {
    "read-only": 16,
    "read-only-simple": 13,
    "read-only-sum": 13,
    "read-only-order": 13,
    "read-only-distinct": 13,
    "write-only": 6,
    "read-write": 20,
}


def queries_per_event(name):
    return _QUERIES.get(name.split("_")[0].removesuffix(".pre"), 1)
