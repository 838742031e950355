"""pgbenchctl compare"""

from pathlib import Path
from typing import Any

from pgbenchctl.analysis.across.editions import Edition
from pgbenchctl.analysis.across.report import report_across
from pgbenchctl.cli.report import deliver, report_of_run, settle_format
from pgbenchctl.experiment.options import parse_report_options
from pgbenchctl.importers.paths import read_paths
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.saved import StoredRun
from pgbenchctl.suites import sysbench


def _edition(name: str) -> Edition:
    # The sizes shape only the statements, which are not needed here.
    suite = sysbench.suite(name, rows=100_000, tables=1, primary_key=True)
    full = {test.name: f"{test.name.partition('_')[0]}_range={test.range}" for test in suite.tests}
    return Edition(suite.groups, full, {full[test.name]: test.group for test in suite.tests})


def run(flags: dict[str, Any]) -> int:
    flags = settle_format(flags)
    options = parse_report_options({key: flags[key] for key in flags.keys() - {"paths", "output"}})
    # To pathlib, a shell variable that was never set would be the current directory.
    if "" in flags["paths"]:
        raise InputError("a PATH is empty", "check the variables in the command")
    paths, output = [Path(each) for each in flags["paths"]], flags.get("output")
    if output and Path(output).resolve() in [each.resolve() for each in paths]:
        raise InputError(
            f"-o: {output} is one of the inputs, and was not changed", "choose another"
        )
    sources = read_paths(paths)
    if len(sources) == 1 and isinstance(sources[0], StoredRun):
        # Its path is as printed, and may have lost odd characters.
        directory = next(filter(Path.is_dir, [Path(sources[0].path), paths[0]]))
        return report_of_run(sources[0].run, directory, flags)
    editions = [_edition(name) for name in sysbench.SUITES]
    report = report_across(sources, editions, options.base, options.within, options.margin)
    return deliver(report, options, output)
