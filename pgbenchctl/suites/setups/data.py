"""This module works out which data each test gets, from the setups, the axes and the sizes."""

import contextlib
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import SweepOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.suite.base import LOADED, PROTOCOL, Point, SnapshotName
from pgbenchctl.model.suite.setups import OwnSuite, SetupData, Variant
from pgbenchctl.psql import variables
from pgbenchctl.psql.masking import ScriptError, mask
from pgbenchctl.suites import axes, pgbench
from pgbenchctl.suites.setups.contents import read_contents
from pgbenchctl.suites.setups.files import read_inputs
from pgbenchctl.suites.setups.model import InputFile, StoreFile

# Tables and indexes are about so many times as large as the text that they are loaded from.
_GROWTH = 2
# With these, a setup may read a variable where we do not see it.
_HIDES_VARIABLES = re.compile(r"\\(ir?|include\w*)\s|:\{\?|`")
_SIZES = ("rows", "scale")


def _variables_read(file: InputFile, names: set[str]) -> set[str]:
    """Return those of the variables that a setup may read."""
    if file.is_dump or file.input.kind == "data" or not names:
        return set()
    if file.text is not None and not _HIDES_VARIABLES.search(file.text):
        # Rows after COPY FROM stdin may have quotes that never close.
        with contextlib.suppress(ScriptError):
            return {found[2] for found in variables.uses(file.text, mask(file.text), names)}
    return names


class UserData:
    """UserData holds a user's setups, and makes a variant of the data for each use of them."""

    def __init__(
        self,
        request: Request,
        setups: Sequence[Path] = (),
        data: Sequence[Path] = (),
        test_setups: Iterable[Path] = (),
    ) -> None:
        """Read the request's files, and those of a suite file, which come after them."""
        self._request, options = request, request.options
        common = [*(request.path(text, "setup") for text in options.setup), *setups]
        of_arms = [[request.path(text, "arms") for text in arm.setup] for arm in options.arms]
        own = list(dict.fromkeys([*test_setups, *(path for paths in of_arms for path in paths)]))
        if options.data and not (common or own or data):
            raise InputError(f"{request.origin('data')}: no setup reads it", "add --setup FILE")
        given = [*(request.path(text, "data") for text in options.data), *data]
        self.files = read_inputs([*common, *own], list({p.resolve(): p for p in given}.values()))
        for place in range(len(common), len(common) + len(own)):
            file = self.files[place]
            self.files[place] = replace(file, input=replace(file.input, common=False))
        self._own = {file.path: file for file in self.files if not file.input.common}
        self.arm_setups = {
            index: tuple(self._own[path] for path in paths) for index, paths in enumerate(of_arms)
        }
        # Only the names count here, and the values of those that may name a database.
        known = dict.fromkeys(_SIZES, "") | dict(options.define) | dict(options.each)
        self.contents = read_contents([file for file in self.files if file.input.common], known)
        data_files = [file for file in self.files if file.input.kind == "data"]
        self._own_contents = {
            path: read_contents([file, *data_files], known) for path, file in self._own.items()
        }
        names = set(axes.axes_of(options))
        # The data may depend on these axes.
        self.axes_read = {name for file in self.files for name in _variables_read(file, names)}
        self._variants: dict[object, Variant] = {}

    def needs_pgbench_tables(self, code: str, setups: Sequence[Path] = ()) -> bool:
        contents = [self.contents, *(self._own_contents[path] for path in setups)]
        return all(own.needs_pgbench_tables(code) for own in contents)

    def _size(self, point: Point, name: str) -> int:
        """Return the rows or the scale, of which an axis may take the place."""
        if name not in point:
            return int(getattr(self._request.options, name) or 0)
        if not (point[name].isdecimal() and int(point[name])):
            raise InputError(
                f"{self._request.named('each')}: {name} sizes pgbench's own tables, and cannot "
                f"be {point[name]}",
                "write whole numbers, such as 1000000",
            )
        return int(point[name])

    def variables(self, point: Point, with_tables: bool) -> tuple[int | None, dict[str, str]]:
        """Return the scale of pgbench's own tables, if there are any, and all the variables."""
        sizes = point if with_tables else {}
        rows, scale = self._size(sizes, "rows"), self._size(sizes, "scale")
        if with_tables and (("rows" in sizes and "scale" not in sizes) or not scale):
            scale = math.ceil(rows / pgbench.ROWS_PER_SCALE)
        if scale:
            rows = scale * pgbench.ROWS_PER_SCALE
        automatic = {"rows": str(rows), "scale": str(scale or 1)}
        return scale or None, automatic | dict(self._request.options.define) | axes.variables_of(
            point
        )

    def snapshot(
        self, point: Point, with_tables: bool, setups: Sequence[Path] = ()
    ) -> SnapshotName:
        """Return the snapshot that has the data for this point, after these setups of a test."""
        own = axes.variables_of(point)
        scale, values = self.variables(own, with_tables)
        files = tuple(self._own[path] for path in setups)
        key = tuple(own.items()), scale, files
        if key not in self._variants:
            names = [f"{axis}={value}" for axis, value in own.items()]
            self._variants[key] = Variant(
                snapshot=f"data-{len(self._variants) + 1}" if self._variants else LOADED,
                label=" ".join([*(file.input.name for file in files), *names]),
                scale=scale,
                variables=values,
                setups=tuple(file.input.file for file in files),
            )
        return self._variants[key].snapshot

    def axes_of_the_data(self, with_tables: bool) -> set[str]:
        return self.axes_read | set(_SIZES if with_tables else ())

    def dataset(self) -> SetupData:
        """Return the data of all the snapshots that have been asked for."""
        variants = tuple(self._variants.values())
        scale = max(variant.scale or 0 for variant in variants)
        common = sum(file.size for file in self.files if file.input.common)
        own = max((file.size for file in self._own.values()), default=0)
        return SetupData(
            bytes=scale * pgbench.BYTES_PER_SCALE + _GROWTH * (common + own),
            scale=variants[0].scale,
            inputs=tuple(file.input for file in self.files),
            settled=self.contents.settled,
            variants=variants,
        )

    def settled_options(self, sql: str) -> SweepOptions:
        """Return the options with only the sizes that this SQL and the setups really have."""
        options, variants = self._request.options, list(self._variants.values())
        varied = set(_SIZES) & axes.axes_of(options).keys()
        scale = None if varied else max(variant.scale or 0 for variant in variants) or None
        texts = "\n".join([sql, *(file.text or "" for file in self.files)])
        reads_rows = "rows" not in dict(options.define) and re.search(r":rows\b", texts)
        rows = scale * pgbench.ROWS_PER_SCALE if scale else options.rows
        return replace(
            options, scale=scale, rows=rows if (scale or reads_rows) and not varied else None
        )


def stored_keys(
    suite: OwnSuite, options: SweepOptions, files: list[InputFile], store: StoreFile
) -> Mapping[str, object]:
    """Store the common setups, and return the keys that give a repeat the same data."""
    common = [file for file in files if file.input.common and not file.private]
    defined, each = dict(options.define), axes.axes_of(options)
    is_replaced = "rows" in defined or "rows" in each
    return {
        "setup": [file.stored(store) for file in common if file.input.kind != "data"],
        "data": [file.stored(store) for file in common if file.input.kind == "data"],
        "define": {name: value for name, value in defined.items() if name not in each},
        "each": {axis: values for axis, values in each.items() if axis != PROTOCOL},
        PROTOCOL: each.get(PROTOCOL, options.protocol),
        # Even where we saw no :rows, an included file may use it.
        "rows": options.rows if is_replaced else int(suite.variables["rows"]),
    }
