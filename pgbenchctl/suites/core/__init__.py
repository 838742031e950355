"""The core suite is the suite files in this folder. Each file is a group of tests."""

from dataclasses import replace
from pathlib import Path

from pgbenchctl.suites.queries.suite_file import SuiteFile, read_suite_file


def read_core() -> SuiteFile:
    """Return all the files as one suite, in which a file's setups are its own tests' alone."""
    tests = {}
    for path in sorted(Path(__file__).parent.glob("*.yml")):
        file = read_suite_file(path)
        for name, definition in file.tests.items():
            setups = [*map(str, file.setups), *definition.keys.setup]
            keys = replace(definition.keys, group=path.stem, setup=setups)
            tests[name] = replace(definition, keys=keys)
    return SuiteFile([], [], tests)
