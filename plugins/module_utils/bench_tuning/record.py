"""The record, tuning.json, says what the host was like, and what is in force."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from ..bench_common import files
from ..bench_common.errors import RefusedError
from .items import item_of
from .places import Places

FORMAT = 1


@dataclass
class Record:
    root: str
    # By knob, this is its value when the role first saw it.
    earlier: dict[str, str] = field(default_factory=dict)
    # By timer or service, this says whether it was active.
    units: dict[str, bool] = field(default_factory=dict)
    # By absolute path, this is the value that was read back. A sweep compares the live files.
    applied: dict[str, str] = field(default_factory=dict)
    # By knob, these are the value that it refused and the one it kept. Check mode cannot try.
    declined: dict[str, list[str]] = field(default_factory=dict)
    # By item, this is the value that was asked for. A record of an earlier release has None.
    wishes: dict[str, str] | None = field(default_factory=dict)
    # Each sentence gives a wish that was not met, and its remedy. Every report repeats them.
    unmet: list[str] = field(default_factory=list)

    def save(self, places: Places, *, pretend: bool) -> bool:
        """Write the file, or remove one that would say nothing. Return whether it changes."""
        path = places.record
        old = path.read_text() if path.exists() else None
        new = None
        if self.earlier or self.units or self.wishes:
            new = json.dumps({"format": FORMAT, **asdict(self)}, indent=2, sort_keys=True) + "\n"
        if new != old and not pretend:
            if new:
                files.replace(path, new)
            else:
                path.unlink()
        return new != old


def _parse(text: str) -> Record:
    fields = json.loads(text)
    if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
        raise ValueError(f"it is not of format {FORMAT}")
    # An earlier release quieted only timers, and did not note the wishes.
    defaults: dict[str, Any] = {"units": fields.pop("timers", {}), "wishes": None}
    record = Record(**(defaults | fields))
    tables = (record.earlier, record.units, record.applied, record.declined, record.wishes or {})
    if not all(isinstance(table, dict) for table in tables):
        raise ValueError("a table is damaged")
    for knob, value in record.earlier.items():
        if not item_of(knob) or not isinstance(value, str):
            raise ValueError(f"the entry for {knob} is not one of this role's")
    for unit in record.units:
        if "/" in unit or not unit.endswith((".timer", ".service")):
            raise ValueError(f"{unit} is not a timer or a service")
    return record


def load(places: Places) -> Record:
    path, root = places.record, str(places.root)
    if not path.exists():
        return Record(root)
    try:
        record = _parse(path.read_text())
    except (TypeError, ValueError) as error:
        raise RefusedError(
            f"cannot read the earlier values in {path}: {error}",
            "repair the file, or delete it to take the present values as the earlier ones",
        ) from None
    if record.root != root:
        raise RefusedError(
            f"{path} holds the earlier values of {record.root}, not of {root}",
            "set bench_tuning_root as it was, or use another bench_tuning_state_dir",
        )
    return record
