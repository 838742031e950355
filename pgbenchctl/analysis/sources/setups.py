"""This module says what work a run directory's test did, beyond the facts that it is matched by."""

import hashlib
import json
import math
import re

from pgbenchctl.model.codec import encode
from pgbenchctl.model.manifest import StoredInput
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.run import Run
from pgbenchctl.model.saved import NONE, Fact, Facts
from pgbenchctl.model.suite.base import PROTOCOL, Test
from pgbenchctl.model.suite.queries import QueryTest
from pgbenchctl.model.suite.scripts import Script, ScriptSuite, ScriptTest
from pgbenchctl.model.suite.setups import OwnSuite, Variant

# Every suite of scripts has these variables, whether or not it reads them.
_ALWAYS_DEFINED = ("rows", "scale")
_HASH_DIGITS = 12


def protocol_of(options: RunOptions) -> str:
    return options.protocol or ("prepared" if options.prepared else "simple")


def _text_hash(text: str) -> str:
    """Return a hash that ignores blank lines, and those that hold only a comment."""
    lines = (line.rstrip() for line in text.splitlines())
    kept = [line for line in lines if line and not line.lstrip().startswith("--")]
    return hashlib.sha256("\n".join(kept).encode()).hexdigest()[:_HASH_DIGITS]


def _input_hash(stored: StoredInput | None) -> str:
    # The earliest run directories do not list their inputs.
    if not stored:
        return "unknown"
    return stored.sha256[:_HASH_DIGITS] if stored.sha256 else _text_hash(stored.text or "")


def _data(suite: OwnSuite, variant: Variant, stored: dict[str, StoredInput]) -> Facts:
    """Return the facts about what was loaded. Setups count by their order, not their names."""
    files = [(file, _input_hash(stored.get(file.file))) for file in suite.dataset.inputs]
    setups = [
        digest
        for file, digest in files
        if file.kind != "data" and (file.common or file.file in variant.setups)
    ]
    return {
        "setup": " + ".join(setups) or NONE,
        **{f"data {file.name}": digest for file, digest in files if file.kind == "data"},
        Fact.SCALE: str(variant.scale or NONE),
    }


def _scripts(scripts: tuple[Script, ...]) -> Facts:
    unit = math.gcd(*(script.weight for script in scripts))
    return {
        **{f"script {script.name}": _text_hash(script.text) for script in scripts if script.text},
        "weights": ":".join(str(script.weight // unit) for script in scripts),
    }


def _variables(variant: Variant, texts: list[str | None]) -> Facts:
    whole = "\n".join(filter(None, texts))
    return {
        f"variable {name}": value
        for name, value in variant.variables.items()
        if name not in _ALWAYS_DEFINED or re.search(rf":['\"]?{name}\b", whole)
    }


def _query(test: QueryTest) -> Facts:
    """Return the facts of all that decides a query's work."""
    parts = test.statements, test.before, test.after, test.calls, test.values_query, test.settings
    return {
        Fact.PROTOCOL: test.protocol,
        "query": _text_hash(json.dumps(encode(parts))),
        "measure": test.measure,
        "cache": "cold" if test.is_cold else "warm",
        "rollback": "yes" if test.rolls_back else "no",
    }


def _test_named(run: Run, name: str) -> Test | None:
    return (
        next((test for test in run.suite.tests if test.name == name), None) if run.suite else None
    )


def full_name_of(run: Run, test_name: str) -> str:
    """Return the name by which other sources know a test. That of a mix lists its scripts."""
    test = _test_named(run, test_name)
    return test.full_name if isinstance(test, ScriptTest) else test_name


def setup_of(run: Run, test_name: str) -> Facts:
    """Return all the facts of the setup. A fact that is missing is known not to apply."""
    suite, test = run.suite, _test_named(run, test_name)
    facts: Facts = {Fact.PROTOCOL: protocol_of(run.options)}
    if not (isinstance(suite, OwnSuite) and test):
        return facts
    variant = suite.variant(test.snapshot)
    texts = [*suite.own_sql(test_name).values(), *(file.text for file in run.inputs.values())]
    facts |= _data(suite, variant, run.inputs) | _variables(variant, texts)
    if isinstance(test, QueryTest):
        facts |= _query(test)
    if isinstance(suite, ScriptSuite) and isinstance(test, ScriptTest):
        facts |= _scripts(test.scripts) | {"tries": str(suite.max_tries)}
        facts[Fact.PROTOCOL] = test.point.get(PROTOCOL, facts[Fact.PROTOCOL])
    return facts
