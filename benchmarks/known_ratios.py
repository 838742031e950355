"""These workloads have a ratio that arithmetic gives, apart from the cost of a round trip."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Workload:
    name: str
    # Each script's text has its weight.
    scripts: dict[str, int]
    # Each setting has the base's value and the other arm's.
    settings: dict[str, tuple[object, object]]
    # This gives the second arm's speed over the base's, for a number of clients.
    known: Callable[[int], float] | None
    setup: str = ""
    common: dict[str, object] = field(default_factory=dict)
    protocol: str = "simple"
    # One plain run lasts this long. Rare transactions and first plans need more.
    plain_seconds: int = 2
    # Each of the sweeps has `rounds` rounds, and is followed by `plain_pairs` pairs of plain runs.
    sweeps: int = 1
    rounds: int = 8
    plain_pairs: int = 6


def _sleep(setting: str) -> str:
    # pg_sleep rounds up to whole milliseconds.
    return f"pg_sleep((current_setting('{setting}')::float - 0.5) / 1000)"


def _count(setting: str) -> str:
    numbers = f"SELECT generate_series(1, current_setting('{setting}')::int)"
    return f"SELECT count(*) > 0 FROM ({numbers}) AS numbers;"


_USUAL, _RARE = f"SELECT {_sleep('my.usual')};", f"SELECT {_sleep('my.rare')};"
_HOT_ROW = "CREATE TABLE hot AS SELECT 0 AS n;"
_LOG = "CREATE TABLE log (n int);"
# The planner calls an immutable function, and so this one makes each planning slow.
_SLOW_TO_PLAN = """
    CREATE FUNCTION planned() RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_sleep(0.0295); RETURN 0; END';"""
_A_ROW_ON_EACH_PAGE = """
    CREATE TABLE pages WITH (fillfactor = 10, parallel_workers = 2)
    AS SELECT n, repeat('x', 900) FROM generate_series(1, 60) AS n;"""

WORKLOADS = (
    Workload("wait", {_USUAL: 1}, {"my.usual": (10, 13)}, lambda _: 10 / 13),
    Workload("computing", {_count("my.rows"): 1}, {"my.rows": (20_000, 25_000)}, lambda _: 0.8),
    Workload(
        "point-query",
        {"\\set id random(1, 50000)\nSELECT * FROM items WHERE id = :id;": 1},
        {"work_mem": ("4MB", "8MB")},
        lambda _: 1,
        "CREATE TABLE items AS SELECT generate_series(1, 50000) AS id; CREATE INDEX ON items (id);",
    ),
    Workload(
        "hot-row",
        {f"BEGIN;\nUPDATE hot SET n = n + 1;\n{_USUAL}\nCOMMIT;": 1},
        {"my.usual": (5, 10)},
        lambda _: 0.5,
        _HOT_ROW,
    ),
    Workload(
        "wait-moved-into-lock",
        {
            f"BEGIN;\nSELECT {_sleep('my.before')};\nUPDATE hot SET n = n + 1;\n"
            f"SELECT {_sleep('my.within')};\nCOMMIT;": 1
        },
        {"my.before": (20, 0), "my.within": (0, 20)},
        lambda clients: 1 / clients,
        _HOT_ROW,
    ),
    Workload(
        "rare-wait",
        {_USUAL: 49, _RARE: 1},
        {"my.usual": (4, 16), "my.rare": (400, 50)},
        lambda _: (49 * 4 + 400) / (49 * 16 + 50),
        # A plain run ends with its last client, and the others idle for up to 0.4 s until then.
        plain_seconds=15,
    ),
    Workload(
        "rare-computing",
        {_count("my.usual"): 49, _count("my.rare"): 1},
        {"my.usual": (5_000, 20_000), "my.rare": (500_000, 50_000)},
        lambda _: (49 * 5 + 500) / (49 * 20 + 50),
        plain_seconds=3,
    ),
    Workload(
        "rare-branch",
        {f"\\if random(1, 20) = 1\n{_RARE}\n\\else\n{_USUAL}\n\\endif": 1},
        {"my.usual": (1, 4), "my.rare": (40, 8)},
        lambda _: (19 * 1 + 40) / (19 * 4 + 8),
        plain_seconds=3,
    ),
    Workload(
        "rare-table-lock",
        {f"SELECT {_sleep('my.usual')} FROM hot;": 49, f"BEGIN;\nLOCK hot;\n{_RARE}\nCOMMIT;": 1},
        {"my.usual": (2, 4), "my.rare": (80, 20)},
        # The lock also waits for the readers that are under way.
        lambda n: (49 * 2 / n + 80 + 2 * (1 - 1 / n)) / (49 * 4 / n + 20 + 4 * (1 - 1 / n)),
        _HOT_ROW,
        plain_seconds=3,
    ),
    Workload(
        "one-slow-client",
        {f"\\if :client_id = 0\n{_RARE}\n\\else\n{_USUAL}\n\\endif": 1},
        {"my.usual": (5, 10), "my.rare": (300, 150)},
        lambda n: ((n - 1) / 10 + 1 / 150) / ((n - 1) / 5 + 1 / 300),
        plain_seconds=3,
    ),
    Workload(
        "synchronous-commit",
        {"INSERT INTO log VALUES (1);": 1},
        {"synchronous_commit": ("off", "on")},
        None,
        _LOG,
        # One arm follows the CPU's speed and the other the disk's, so the ratio itself drifts.
        sweeps=8,
        rounds=4,
        plain_pairs=3,
    ),
    Workload(
        "commit-delay",
        {"INSERT INTO log VALUES (1);": 1},
        {"commit_delay": (10_000, 20_000)},
        lambda _: 0.5,
        _LOG,
        {"synchronous_commit": "on", "commit_siblings": 0},
    ),
    Workload(
        "prepared-plan",
        {"\\set n random(1, 9)\nSELECT pg_sleep(0.0295) WHERE :n > planned();": 1},
        {"plan_cache_mode": ("auto", "force_custom_plan")},
        lambda _: 0.5,
        _SLOW_TO_PLAN,
        protocol="prepared",
        plain_seconds=5,
    ),
    Workload(
        "parallel-workers",
        {"SELECT count(pg_sleep(0.0025)::text) FROM pages;": 1},
        {"max_parallel_workers_per_gather": (0, 2)},
        # The clients share eight workers.
        lambda clients: 1 + min(2, 8 / clients),
        _A_ROW_ON_EACH_PAGE,
        {"parallel_setup_cost": 0, "parallel_tuple_cost": 0},
    ),
)
