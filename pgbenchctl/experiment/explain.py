"""The experiment that takes a close look at one test of an earlier run."""

from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from pgbenchctl.experiment.options import Count, Lowered, Seconds, Text
from pgbenchctl.experiment.request import gather
from pgbenchctl.experiment.resolve import AnyTest, Experiment, resolve
from pgbenchctl.model.errors import InputError, suggest
from pgbenchctl.model.suite.inserts import InsertStep
from pgbenchctl.model.suite.statements import StatementTest
from pgbenchctl.suites import insert, sysbench_families

WIDER = 10
_PROFILED_SECONDS = 5.0
# Only for the pilot, which says whether a script's transactions are long.
_UNPROFILED_SECONDS = 0.05


class ExplainOptions(BaseModel):
    format: Annotated[Literal["text", "json"], Lowered] = "text"
    base: Text | None = None
    perf: bool = False
    repeats: Annotated[Count, Field(le=1000)] = 15
    seconds: Seconds | None = None
    clients: Count | None = None
    out: Text | None = None
    work_dir: Text | None = None


def chosen_test(names: list[str], given: str) -> str:
    """A statement of a script stands for its script."""
    wanted = given.strip().lower()
    exact = [n for n in names if n.lower() == wanted or wanted.startswith(f"{n.lower()} ")]
    patterns = (wanted, f"{wanted}_range=*", f"{wanted}.*")
    found = [given] if given in names else exact
    found = found or [n for n in names if any(fnmatchcase(n.lower(), p) for p in patterns)]
    if not found:
        raise InputError(f"the run has no test {given}", suggest(given, names))
    if len(found) > 1:
        raise InputError(f"{given} could be several tests", f"choose one of {', '.join(found)}")
    return found[0]


def _variant(test: AnyTest, ranges: dict[str, int]) -> dict[str, Any]:
    """`ranges`: by label, those statements that have one."""
    return {"test": asdict(test), "ranges": ranges}


def _sysbench_variants(test: StatementTest, rows: int) -> list[dict[str, Any]]:
    event = sysbench_families.event(test.family, test.range * WIDER, rows)
    wide = tuple(each for each in event if each not in test.statements)
    labels = [each.label for each in wide]
    wider = _variant(replace(test, statements=wide), dict.fromkeys(labels, test.range * WIDER))
    return [_variant(test, dict.fromkeys(labels, test.range)), *[wider] * bool(wide)]


def _step_variants(step: InsertStep, edition: str) -> list[dict[str, Any]]:
    ranges = dict.fromkeys(("insert", "delete"), step.batch)
    ranges |= {query.label: insert.ROWS_PER_QUERY for query in step.queries}
    wider = {label: rows * WIDER for label, rows in ranges.items()}
    return [_variant(step, ranges), _variant(insert.widened(edition, step, WIDER), wider)]


def _flags(manifest: dict[str, Any], name: str, wishes: ExplainOptions) -> dict[str, Any]:
    """What sets it apart from the run's own experiment."""
    options = manifest["options"]
    if wishes.clients and wishes.clients not in options["clients"]:
        counts = ", ".join(map(str, options["clients"]))
        raise InputError(f"--clients: the run never had {wishes.clients}", f"it had {counts}")
    if wishes.seconds and (not wishes.perf or options["engine"] == "insert"):
        reason = "a step lasts as long as in the run" if wishes.perf else "it is for --perf"
        raise InputError(f"--seconds: {reason}", "leave it out")
    clients = wishes.clients or options["clients"][0]
    flags = {"rounds": 1, "clients": clients, "precision": None, "budget": None}
    if options["engine"] == "insert":
        names = [test["name"] for test in manifest["tests"]]
        return flags | {"tests": names[: names.index(name) + 1]}
    seconds = (wishes.seconds or _PROFILED_SECONDS) if wishes.perf else _UNPROFILED_SECONDS
    flags |= {"seconds": seconds, "write_seconds": seconds}
    # sysbench cannot explain, and the native engine sends the same statements.
    sysbench = options["engine"] == "sysbench"
    return flags | ({"engine": "native", "memory_limit": None} if sysbench else {})


def explain_experiment(
    run: Path, manifest: dict[str, Any], name: str, wishes: ExplainOptions, inventory: list[str]
) -> Experiment:
    places = {"inventory": inventory, "work_dir": wishes.work_dir or manifest.get("work_dir")}
    flags = _flags(manifest, name, wishes) | {key: value for key, value in places.items() if value}
    experiment = resolve(gather(flags, run / "experiment.yml"))
    suite: Any = experiment.suite
    if not (test := next((each for each in suite.tests if each.name == name), None)):
        raise InputError(f"{run / 'experiment.yml'} no longer has {name}", "undo the change to it")
    if isinstance(test, InsertStep):
        variants = _step_variants(test, suite.name)
    else:
        suite = replace(suite, tests=(test,))
        rows = experiment.options.rows or 0
        variants = (
            _sysbench_variants(test, rows)
            if isinstance(test, StatementTest)
            else [_variant(test, {})]
        )
    if [arm.name for arm in experiment.arms] != [arm["name"] for arm in manifest["arms"]]:
        raise InputError(f"{run / 'experiment.yml'} has other arms now", "undo the change to it")
    drill = {"variants": variants, "repeats": wishes.repeats, "perf": wishes.perf}
    return replace(experiment, suite=suite, drill=drill)
