"""Small setup files travel as one, and arrive as they were."""

import zipfile

from pgbenchctl.hosts.inputs import stage
from plugins.modules.bench_runner import PARCEL


def test_only_large_files_are_copied_one_by_one(tmp_path):
    dump, staged = tmp_path / "dump", tmp_path / "staged"
    dump.mkdir()
    staged.mkdir()
    files = {f"{number}.dat": b"rows" for number in range(50)} | {"large.dat": bytes(17 * 2**20)}
    for name, content in files.items():
        (dump / name).write_bytes(content)
    (tmp_path / "rows.csv").write_bytes(b"1")
    stage({"setup-1": str(dump), "data-1": str(tmp_path / "rows.csv")}, staged)
    copied = {str(path.relative_to(staged)) for path in staged.rglob("*") if path.is_file()}
    assert copied == {PARCEL, "setup-1/large.dat"}
    with zipfile.ZipFile(staged / PARCEL) as parcel:
        parcel.extractall(staged)
    assert {path.name: path.read_bytes() for path in (staged / "setup-1").iterdir()} == files
    assert (staged / "data-1").read_bytes() == b"1"
