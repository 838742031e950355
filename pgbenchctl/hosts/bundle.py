"""Packs the runner and its plan into one zip that Python can run."""

import json
import zipfile
from pathlib import Path
from typing import Any

import pgbenchctl

_PACKAGE = Path(pgbenchctl.__file__).parent


def write_bundle(path: Path, plan: dict[str, Any]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as bundle:
        bundle.writestr("plan.json", json.dumps(plan))
        bundle.write(_PACKAGE / "runner/__main__.py", "__main__.py")
        for source in (_PACKAGE / "__init__.py", *sorted(_PACKAGE.glob("runner/**/*.py"))):
            bundle.write(source, source.relative_to(_PACKAGE.parent))
