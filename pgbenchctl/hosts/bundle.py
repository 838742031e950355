"""This module packs the runner and its plan into one zip file that Python can run."""

import base64
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

import pgbenchctl

_PACKAGE = Path(pgbenchctl.__file__).parent
_SHIPPED = (
    "model/**/*.py",
    "psql/*.py",
    "runner/**/*.py",
    "engines/__init__.py",
    "engines/*/__init__.py",
    "engines/*/driver/**/*.py",
    "engines/*/driver/*.lua",
)


def bundle_of(plan: Path, inputs: Mapping[str, str] | None = None) -> str:
    """Return the bundle in base64, so that it can travel with the task that starts it.

    It always has this release's runner, even for a run that an earlier release started. `inputs`
    are the setups that are text, by name, since Ansible would take a second to copy each.
    """
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as bundle:
        for file in (plan / "plan.json", *sorted(plan.glob("conf/*.conf"))):
            bundle.write(file, file.relative_to(plan.parent))
        for name, text in (inputs or {}).items():
            bundle.writestr(f"inputs/{name}", text)
        bundle.write(_PACKAGE / "engines/runner_main.py", "__main__.py")
        sources = [file for pattern in _SHIPPED for file in _PACKAGE.glob(pattern)]
        for source in (_PACKAGE / "__init__.py", *sorted(sources)):
            bundle.write(source, source.relative_to(_PACKAGE.parent))
    return base64.b64encode(buffer.getvalue()).decode()
