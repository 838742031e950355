"""This module tells what each path of --queries holds, and makes definitions of it."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.request import Origins, Request
from pgbenchctl.model.suite.queries import Call
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.suites.queries import exports, logs, shapes
from pgbenchctl.suites.queries.definitions import Definition, TestKeys
from pgbenchctl.suites.queries.sql_files import read_sql_files
from pgbenchctl.suites.queries.workload import Query, Workload
from pgbenchctl.textfile import start_of_text, stream_lines
from pgbenchctl.wording import counted, listed

_LOGGING_HINT = (
    "log with log_min_duration_statement = 0 and lc_messages = 'C', or give SQL files or a CSV "
    "export of pg_stat_statements with its header"
)
_KEY_DIGITS = 4
_MOST_KINDS = 3


@dataclass(frozen=True)
class Queries:
    tests: dict[str, Definition]
    warnings: tuple[RunWarning, ...] = ()


def _files_in(path: Path, setups: Collection[Path]) -> list[Path]:
    """Return a folder's SQL files, or else its logs."""
    if not path.is_dir():
        return [path]
    try:
        files = sorted(own for own in path.iterdir() if own.is_file() and own.name[0] != ".")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    files = [file for file in files if file.resolve() not in setups]
    found = [file for file in files if file.suffix.lower() == ".sql"]
    if not found:
        # A server can write each entry in several formats, of which one will do.
        for ending in (".csv", ".json", ""):
            named = (file for file in files if file.name.removesuffix(".gz").endswith(ending))
            found = found or [file for file in named if logs.reader_for(start_of_text(file) or "")]
    if not found:
        raise InputError(f"{path} has no .sql file and no server log", "give another folder")
    return found


def _definition(query: Query, place: str) -> Definition:
    protocol = query.protocols.most_common(1)[0][0] if query.protocols else None
    keys = TestKeys(
        sql=[query.shape], rollback=True, weight=max(1, query.executions), protocol=protocol
    )
    calls = tuple(query.calls) or (Call(text=query.bare_text),)
    return Definition(keys, Origins({("sql",): place}), calls=calls, is_logged=True)


def _passed_over(workload: Workload) -> str:
    others = counted(round(workload.passed_over), "other statement")
    by_kind = workload.passed_over_ms
    if not (ms := sum(by_kind.values())):
        return f"Passed over: {others}, such as {listed(list(by_kind)[:_MOST_KINDS])}."
    heaviest = sorted(by_kind, key=lambda kind: -by_kind[kind])[:_MOST_KINDS]
    share = ms / (ms + workload.ms)
    return f"Passed over: {others}, with {share:.1%} of all the time, led by {listed(heaviest)}."


def _coverage(workload: Workload, kept: Collection[Query], files: str) -> RunWarning:
    if workload.ms:
        share, measure = sum(query.ms for query in kept) / workload.ms, "time"
    else:
        executions = sum(query.executions for query in kept)
        share, measure = executions / max(1, workload.executions), "executions"
    # A share under the whole must not read as all of it.
    shown = "100%" if share > 1 - 1e-9 else f"{min(share, 0.999):.1%}"
    sentences = [
        f"The top {counted(len(kept), 'query')} of {files}: {shown} of the queries' {measure}."
    ]
    if not workload.ms:
        sentences.append("They have no durations that can be used, so their count ranks them.")
    if shown != "100%":
        sentences.append("A higher --top keeps more.")
    if workload.passed_over:
        sentences.append(_passed_over(workload))
    return RunWarning(WarningCode.QUERIES_COVERED, " ".join(sentences))


def _read_workload(
    request: Request, exported: dict[Path, str], logged: dict[Path, logs.Reader]
) -> Queries:
    workload, top = Workload(), request.options.top
    for path, delimiter in exported.items():
        for row in exports.exported_statements(
            path, stream_lines(path, logs.LONGEST_ENTRY), delimiter
        ):
            workload.add_exported(row)
    if exported:
        workload.keep(top)
        workload.is_closed = True
    for path, reader in logged.items():
        for statement in logs.logged_statements(reader, stream_lines(path, logs.LONGEST_ENTRY)):
            workload.add_logged(statement)
    files = listed(path.name for path in exported or logged)
    kept = {key: own for key, own in workload.heaviest(top).items() if own.calls or own.bare_text}
    if not kept:
        noise = ", but for BEGIN, SET, DDL and monitoring" if workload.passed_over else ""
        raise InputError(f"there is no statement in {files}{noise}", _LOGGING_HINT)
    tests: dict[str, Definition] = {}
    for key, query in kept.items():
        names = (
            f"{shapes.title_of(query.shape)}-{key[:end]}" for end in range(_KEY_DIGITS, len(key))
        )
        tests[next(name for name in names if name not in tests)] = _definition(query, files)
    return Queries(tests, (_coverage(workload, kept.values(), files),))


def read_queries(request: Request) -> Queries:
    options = request.options
    setups = {request.path(text, "setup").resolve() for text in options.setup}
    paths = [
        own for text in options.queries for own in _files_in(request.path(text, "queries"), setups)
    ]
    sql_files, exported, logged = [], {}, {}
    for path in {path.resolve(): path for path in paths}.values():
        start = start_of_text(path)
        if path.suffix.lower() in (".yml", ".yaml"):
            raise InputError(f"{path} is not a file of queries", f"give it as --suite {path}")
        if start is None:
            raise InputError(f"{path} is not a text file", "give a dump as --setup")
        if path.suffix.lower() == ".sql":
            sql_files.append(path)
        elif delimiter := exports.delimiter_for(start):
            exported[path] = delimiter
        elif reader := logs.reader_for(start):
            logged[path] = reader
        elif shapes.starts_like_a_query(start):
            sql_files.append(path)
        else:
            raise InputError(f"{path} is neither SQL, a server log nor an export", _LOGGING_HINT)
    if sql_files and (exported or logged):
        raise InputError(
            f"{request.named('queries')}: {sql_files[0]} has no weight, so it cannot join the "
            f"workload of {[*exported, *logged][0]}",
            "sweep them apart",
        )
    if not sql_files:
        return _read_workload(request, exported, logged)
    if request.is_flag("top"):
        raise InputError(f"{request.named('top')} is for a log or an export", "use --tests")
    return Queries(read_sql_files(sql_files))
