"""tuning.json: what the host was like, and what is in force."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..bench_common.errors import RefusedError
from .items import item_of

FORMAT = 1


@dataclass
class Record:
    root: str
    # By knob, its value when the role first saw it.
    earlier: dict[str, str] = field(default_factory=dict)
    # By timer, whether it was active.
    timers: dict[str, bool] = field(default_factory=dict)
    # By absolute path, the value as it read back. A sweep compares these with the live files.
    applied: dict[str, str] = field(default_factory=dict)
    # By knob, the value that it did not take and the one it kept. Check mode cannot try for itself.
    declined: dict[str, list[str]] = field(default_factory=dict)

    def text(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=2, sort_keys=True) + "\n"


def parse(text: str) -> Record:
    fields = json.loads(text)
    if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
        raise ValueError(f"it is not of format {FORMAT}")
    record = Record(**fields)
    tables = (record.earlier, record.timers, record.applied, record.declined)
    if not all(isinstance(table, dict) for table in tables):
        raise ValueError("a table is damaged")
    for knob, value in record.earlier.items():
        if not item_of(knob) or not isinstance(value, str):
            raise ValueError(f"the entry for {knob} is not one of this role's")
    for timer in record.timers:
        if "/" in timer or not timer.endswith(".timer"):
            raise ValueError(f"{timer} is not a timer")
    return record


def load(path: Path, root: Path) -> Record:
    if not path.exists():
        return Record(str(root))
    try:
        record = parse(path.read_text())
    except (TypeError, ValueError) as error:
        raise RefusedError(
            f"cannot read the earlier values in {path}: {error}",
            "repair the file, or delete it to take the present values as the earlier ones",
        ) from None
    if record.root != str(root):
        raise RefusedError(
            f"{path} holds the earlier values of {record.root}, not of {root}",
            "set bench_tuning_root as it was, or use another bench_tuning_state_dir",
        )
    return record
