"""Output as pgbench and sysbench print it, with chosen figures, and a way to compare it."""

import json

from pgbenchctl.cli import main

STATEMENTS = ("\\set n random(1, 9)", "BEGIN;", "SELECT n FROM counters WHERE id = :n;", "END;")


def pgbench(tps, *, clients=4, scale=10, seconds=60, script="<builtin: select only>", **more):
    """As 15 prints it. `ms` adds the table of -r, and `done` is the count of transactions."""
    lines = [
        f"pgbench (15.18, server {more.get('server', '17.2')})",
        f"transaction type: {script}",
        f"scaling factor: {scale}",
        f"query mode: {more.get('mode', 'simple')}",
        f"number of clients: {clients}",
        "number of threads: 2",
        "maximum number of tries: 1",
        f"duration: {seconds} s",
        f"number of transactions actually processed: {more.get('done', round(tps * seconds))}",
        "number of failed transactions: 0 (0.000%)",
        *[f"number of transactions skipped: {more.get('skipped')} (5.000%)"] * ("skipped" in more),
        f"latency average = {more.get('latency', 1000 * clients / tps):.3f} ms",
        *["rate limit schedule lag: avg 0.210 (max 4.100) ms"] * more.get("throttled", False),
        "initial connection time = 3.425 ms",
        f"tps = {tps:.6f} (without initial connection time)",
    ]
    if "ms" in more:
        rows = zip((0.001, *more["ms"]), more.get("statements", STATEMENTS), strict=True)
        lines.append("statement latencies in milliseconds and failures:")
        lines += [f"{ms:14.3f} {0:11}  {text}" for ms, text in rows]
    return "\n".join(lines) + "\n"


def statistics(qps, seconds, per_event=1, latency=0.5):
    queries = round(qps * seconds)
    return f"""SQL statistics:
    queries performed:
        read:                            {queries}
        write:                           0
        other:                           0
        total:                           {queries}
    transactions:                        {queries // per_event}    ({qps / per_event:.2f} per sec.)
    queries:                             {queries}  ({qps:.2f} per sec.)
    ignored errors:                      0      (0.00 per sec.)
    reconnects:                          0      (0.00 per sec.)

General statistics:
    total time:                          {seconds}.0019s
    total number of events:              {queries // per_event}

Latency (ms):
         min:                                    0.40
         avg:                                    {latency:.2f}
         max:                                 9012.02
         95th percentile:                        5.47
         sum:                                 1000.65
"""


def sysbench(qps, *, threads=1, seconds=61, command=None, during="", **more):
    head = f"$ sysbench --pgsql-password=hunter2 {command} run\n" if command else ""
    return f"""{head}sysbench 1.0.20 (using system LuaJIT 2.1.0-beta3)

Running the test with following options:
Number of threads: {threads}

Threads started!

{during}{statistics(qps, seconds, **more)}"""


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def compared(capsys, *arguments, status=0):
    """The JSON report, with its warnings as `said`, by code."""
    assert main(["compare", *map(str, arguments), "--format=json"]) == status
    report = json.loads(capsys.readouterr().out)
    report["said"] = {}
    for warning in report["warnings"]:
        report["said"][warning["code"]] = (
            report["said"].get(warning["code"], "") + warning["message"]
        )
    return report


def by_name(report):
    return {test["name"]: test["results"] for test in report["tests"]}
