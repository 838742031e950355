"""This module reads the files that a run directory keeps so that its experiment can be repeated."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import yaml

from pgbenchctl.model.manifest import StoredExperiment, StoredFile
from pgbenchctl.model.options.request import EXPERIMENT_FILE
from pgbenchctl.model.units import MB
from pgbenchctl.results.reader import read_manifest
from pgbenchctl.wording import short_path

_FOLDERS = ("configs", "extensions", "patches", "scripts")
_MOST_BYTES = 2 * MB
# Under these keys, an experiment file may name a path.
_KEYS_OF_PATHS = (
    *("server", "config", "patches", "extension"),
    *("setup", "data", "script", "queries", "suite"),
)
# A script's weight and a repository's commit follow their paths.
_ENDING = re.compile(r"@[0-9a-f]+$")


def _read(run: Path, path: Path) -> Iterator[StoredFile]:
    # A link in a run from someone else must not bring a private file into a report.
    if path.is_file() and path.resolve().is_relative_to(run.resolve()):
        with suppress(OSError):
            if path.stat().st_size <= _MOST_BYTES:
                yield StoredFile(path.relative_to(run).as_posix(), path.read_bytes())


def _paths_in(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, dict) and key in ("", "arms"):
        for inner_key, item in value.items():
            yield from _paths_in(item, inner_key)
    elif isinstance(value, list):
        for item in value:
            yield from _paths_in(item, key)
    # Releases, presets and built-in suites have no slash, and anyone can fetch a URL.
    elif key in _KEYS_OF_PATHS and "/" in str(value) and "://" not in str(value):
        yield _ENDING.sub("", str(value))


def _named_paths(files: list[StoredFile]) -> list[str]:
    """Return the paths that the experiment file names, unless it is lost or damaged."""
    content = next((file.content for file in files if file.name == EXPERIMENT_FILE), b"")
    with suppress(yaml.YAMLError):
        return list(_paths_in(yaml.safe_load(content)))
    return []


def read_experiment(run: Path) -> StoredExperiment:
    manifest = read_manifest(run)
    paths = [run / EXPERIMENT_FILE]
    for folder in _FOLDERS:
        paths += sorted(run.glob(f"{folder}/*"))
    files = [file for path in paths for file in _read(run, path)]
    # A suite file names its own dumps and data, and only the manifest lists those.
    inputs = [own.path for own in manifest.inputs.values() if (own.path or "").startswith("/")]
    needed = [*(path.relative_to(run).as_posix() for path in paths), *_named_paths(files), *inputs]
    present = {file.name for file in files}
    missing = [name for name in dict.fromkeys(needed) if name and name not in present]
    return StoredExperiment(short_path(run), manifest, files, missing)
