"""This module reads the files that a run directory keeps so that its experiment can be repeated."""

from pathlib import Path

from pgbenchctl.model.manifest import StoredExperiment, StoredFile
from pgbenchctl.results.reader import read_manifest

_FOLDERS = ("configs", "patches", "scripts")
_MOST_BYTES = 500_000


def _read(run: Path, path: Path) -> StoredFile:
    name = path.relative_to(run).as_posix()
    try:
        with path.open("rb") as file:
            raw = file.read(_MOST_BYTES + 1)
    except OSError:
        return StoredFile(name, "", whole=False)
    text = raw[:_MOST_BYTES].decode(errors="replace")
    return StoredFile(name, text, whole=text.encode() == raw)


def read_experiment(run: Path) -> StoredExperiment:
    manifest = read_manifest(run)
    paths = [run / "experiment.yml"]
    for folder in _FOLDERS:
        paths += sorted(run.glob(f"{folder}/*"))
    # A link in a run from someone else must not bring a private file into a page.
    files = [
        _read(run, path)
        for path in paths
        if path.is_file() and path.resolve().is_relative_to(run.resolve())
    ]
    return StoredExperiment(manifest.created, manifest.release, files)
