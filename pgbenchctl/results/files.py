"""Single files of a run directory."""

import json
import os
from pathlib import Path
from typing import Any

from pgbenchctl.model.errors import InputError


def damaged(place: object) -> InputError:
    return InputError(f"{place} is damaged", "copy the run directory again from where it was made")


def read_object(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        raise damaged(path) from None


def write_whole(path: Path, content: str | bytes) -> None:
    """Synced, because the host's copy is removed on the strength of ours."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def write_object(path: Path, content: dict[str, Any]) -> None:
    write_whole(path, json.dumps(content, indent=1) + "\n")
