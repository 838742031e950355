"""Turns --script, --setup and --suite pgbench into a suite for pgbench."""

import math
import re
from typing import Any

from pgbenchctl.engines.pgbench.driver.script import ScriptError, parse
from pgbenchctl.engines.pgbench.setups import InputFile, read_inputs
from pgbenchctl.experiment.request import Request
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.suite.scripts import Script, ScriptData, ScriptSuite
from pgbenchctl.suites import pgbench
from pgbenchctl.textfile import read_text

_OWN_TABLES = re.compile(r"\bpgbench_(accounts|branches|tellers|history)\b", re.IGNORECASE)
# Tables and indexes, against the text that they are loaded from.
_GROWTH = 2


def _scripts(request: Request) -> tuple[Script, ...]:
    scripts: list[Script] = []
    for index, text in enumerate(request.options.script):
        path, weight = request.path(text, "script"), 1
        if not path.exists() and (found := re.fullmatch(r"(.+)@(\d{1,6})", text)):
            path, weight = request.path(found[1], "script"), int(found[2])
        if not weight:
            raise InputError(f"{request.origin('script', index)}: a weight must be 1 or more")
        name = " ".join(path.name.split())
        if any(name == each.name for each in scripts):
            name = f"{name}.{index + 1}"
        # A no-break space may be part of a string, so it is left to the script's parser.
        content = read_text(path, plain_spaces=False)
        try:
            parse(content)
        except ScriptError as error:
            hint = "--script takes a pgbench script; SQL for psql that loads the data is --setup"
            raise InputError(f"{path}, {error}", hint) from None
        scripts.append(Script(name, weight, content))
    return tuple(scripts)


def script_suite(
    request: Request, name: str, rows: int
) -> tuple[ScriptSuite, list[InputFile], dict[str, Any]]:
    """The suite, the files that load its data, and the sizes that it settles."""
    options = request.options
    if name == pgbench.OWN and not options.script:
        raise InputError("there is no script to run", "add --script FILE")
    if options.data and not options.setup:
        raise InputError(f"{request.origin('data')}: no setup reads it", "add --setup FILE")
    scripts = _scripts(request)
    files = read_inputs(
        [request.path(text, "setup") for text in options.setup],
        [request.path(text, "data") for text in options.data],
    )
    implied = not files and any(_OWN_TABLES.search(script.text or "") for script in scripts)
    scale = options.scale
    if not scale and (implied or name == pgbench.BUILT_IN):
        scale = math.ceil(rows / pgbench.ROWS_PER_SCALE)
    rows = scale * pgbench.ROWS_PER_SCALE if scale else rows
    defined = dict(options.define)
    texts = [each.text or "" for each in scripts] + [each.text or "" for each in files]
    sized = scale or ("rows" not in defined and any(re.search(r":rows\b", text) for text in texts))
    size = (scale or 0) * pgbench.BYTES_PER_SCALE + _GROWTH * sum(each.size for each in files)
    suite = ScriptSuite(
        name=name,
        groups=pgbench.GROUPS,
        tests=pgbench.tests_of(name, scripts),
        dataset=ScriptData(bytes=size, scale=scale, inputs=tuple(each.input for each in files)),
        variables={"rows": str(rows), "scale": str(scale or 1), **defined},
        max_tries=options.max_tries,
    )
    return suite, files, {"scale": scale, "rows": rows if sized else None}
