"""This module says what work a run directory's test did, beyond the facts that it is matched by."""

import hashlib
import math
import re

from pgbenchctl.model.manifest import StoredInput
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.run import Run
from pgbenchctl.model.saved import NONE, Fact, Facts
from pgbenchctl.model.suite.scripts import Script, ScriptSuite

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


def _data(suite: ScriptSuite, stored: dict[str, StoredInput]) -> Facts:
    """Return the facts about what was loaded. Setups count by their order, not their names."""
    files = [(file, _input_hash(stored.get(file.file))) for file in suite.dataset.inputs]
    setups = [digest for file, digest in files if file.kind != "data"]
    return {
        "setup": " + ".join(setups) or NONE,
        **{f"data {file.name}": digest for file, digest in files if file.kind == "data"},
        Fact.SCALE: str(suite.dataset.scale or NONE),
    }


def _scripts(scripts: tuple[Script, ...]) -> Facts:
    unit = math.gcd(*(script.weight for script in scripts))
    return {
        **{f"script {script.name}": _text_hash(script.text) for script in scripts if script.text},
        "weights": ":".join(str(script.weight // unit) for script in scripts),
    }


def _variables(suite: ScriptSuite, texts: list[str | None]) -> Facts:
    whole = "\n".join(filter(None, texts))
    return {
        f"variable {name}": value
        for name, value in suite.variables.items()
        if name not in _ALWAYS_DEFINED or re.search(rf":['\"]?{name}\b", whole)
    }


def setup_of(run: Run, test_name: str) -> Facts:
    """Return all the facts of the setup. A fact that is missing is known not to apply."""
    facts: Facts = {Fact.PROTOCOL: protocol_of(run.options)}
    suite = run.suite
    if not isinstance(suite, ScriptSuite):
        return facts
    scripts = next(test.scripts for test in suite.tests if test.name == test_name)
    texts = [script.text for script in scripts] + [file.text for file in run.inputs.values()]
    facts |= _data(suite, run.inputs) | _scripts(scripts) | _variables(suite, texts)
    return facts | {"tries": str(suite.max_tries)}
