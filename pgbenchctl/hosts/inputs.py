"""The setup and data files of a run, which every start of a runner needs anew."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

from pgbenchctl.engines.spec import InputFile
from pgbenchctl.model.errors import InputError


def _digest(path: Path) -> str:
    whole = hashlib.sha256()
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        with file.open("rb") as opened:
            whole.update(hashlib.file_digest(opened, "sha256").digest())
    return whole.hexdigest()


def described(inputs: list[InputFile]) -> dict[str, dict[str, str]]:
    """For run.json. Dumps and data may be huge or private, so they are only named."""
    return {
        each.input.file: {"text": each.text}
        if each.text is not None
        else {"path": str(each.path.resolve()), "sha256": _digest(each.path)}
        for each in inputs
    }


def check_unchanged(inputs: dict[str, Any]) -> None:
    for each in (each for each in inputs.values() if "path" in each):
        path = Path(each["path"])
        if not path.exists() or _digest(path) != each["sha256"]:
            raise InputError(
                f"{path} is no longer what the run loaded", "put that file back, or start anew"
            )


def stage(inputs: dict[str, Any], directory: Path) -> None:
    """Under their plain names."""
    for name, each in inputs.items():
        source, staged = Path(each.get("path", "")), directory / name
        if "text" in each:
            staged.write_text(each["text"], encoding="utf-8")
        elif "$" not in str(source):
            staged.symlink_to(source)
        # Ansible follows the link, and would then take the $ for a variable.
        elif source.is_dir():
            shutil.copytree(source, staged)
        else:
            shutil.copyfile(source, staged)
