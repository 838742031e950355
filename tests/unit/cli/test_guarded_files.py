"""-o writes over no data, and a file that is too large is refused before it is parsed."""

import gzip
import os
import random
import shutil
from pathlib import Path

import pytest

from pgbenchctl.cli import main
from pgbenchctl.importers import screening
from tests.paths import DATA
from tests.saved_output import by_name, compared, pgbench, write

SAMPLES = "run/hosts/localhost/plan-001/samples"


@pytest.fixture(autouse=True)
def _among_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(DATA / "format-1.tar.gz", tmp_path)
    write(tmp_path, {"saved/1.txt": pgbench(900), "outside.txt": pgbench(901)})
    Path("saved/2.txt").symlink_to("../outside.txt")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_no_report_replaces_data(capsys):
    shutil.copytree("run", "other")
    sample = next(Path(SAMPLES).iterdir())
    Path("soft").symlink_to("run/run.json")
    Path("dangling").symlink_to(f"{SAMPLES}/round-9999.jsonl")
    Path("folder").symlink_to("run/hosts")
    os.link(sample, "hard")
    os.link("saved/1.txt", "hard-input")
    of_runs = ["run/run.json", "run/experiment.yml", "run/report.json", "saved/../run/run.json"]
    of_runs += [str(sample.absolute()), "soft", "hard", "dangling", "folder/new", "other/run.json"]
    before = contents()
    for words, outputs in (
        (["report", "run"], of_runs),
        (["compare", "run"], of_runs),
        (["compare", "saved", "run"], ["hard", "saved/1.txt", "hard-input", "outside.txt"]),
        (["compare", "saved/1.txt"], ["hard-input", "./saved/../saved/1.txt", "run/run.json"]),
    ):
        for output in outputs:
            assert main([*words, "-o", output]) == 2, output
            assert "and was not changed" in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize(
    "words",
    [
        "report run -o run/mine.txt",
        "report run --format json -o run/report.json",
        "compare saved -o saved/report.html",
    ],
)
def test_a_report_may_replace_a_report(words):
    assert [main(words.split()) for _ in range(2)] == [0, 0]
    assert Path(words.split()[-1]).stat().st_size


def test_a_full_disk_under_the_output_is_named(capsys):
    assert main(["report", "run", "-o", "/dev/full"]) == 2
    assert "cannot write /dev/full: No space left" in capsys.readouterr().err


def sparse(path, size, start=b""):
    with Path(path).open("wb") as file:
        file.write(start)
        file.truncate(size)


def lines(template, count):
    numbers = random.Random(1)
    return "".join(template.format(n, numbers.randrange(10**6)) for n in range(count)).encode()


@pytest.fixture
def _small_limit(monkeypatch):
    monkeypatch.setattr(screening, "_LONGEST_FOREIGN_MB", 0.25)


@pytest.mark.usefixtures("_small_limit")
@pytest.mark.parametrize(
    "content",
    [
        lambda: gzip.compress(b"\n" * 2**20),
        lambda: gzip.compress(b"0 1 1000 0 1790000000 1000\n" * 40_000),
        lambda: pgbench(900).encode() * 2000,
        lambda: lines("tps = {} {} ", 40_000),
        lambda: lines("{},https://example.org/{}\n", 20_000),
    ],
    ids=["gzip bomb", "gzip bomb of a log", "repeated", "one line", "other text"],
)
def test_an_oversized_file_is_refused(content, capsys):
    Path("large").write_bytes(content())
    assert main(["compare", "large"]) == 2
    assert "large is too large" in capsys.readouterr().err


@pytest.mark.usefixtures("_small_limit")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_real_output_may_be_as_long_as_it_likes(encoding, capsys):
    log = lines("0 {0} {1} 0 179000{0:04} 0\n", 10_000) + lines(
        "1 {0} {1} 0 179000{0:04} 0\n", 10_000
    )
    progress = lines("progress: {}.0 s, 900.0 tps, lat 0.{} ms stddev 0.100, 0 failed\n", 6000)
    for text, rate in ((log.decode(), 2), (progress.decode() + pgbench(900), 900)):
        Path("large").write_bytes(gzip.compress(text.encode(encoding), 1))
        ((result,),) = by_name(compared(capsys, "large")).values()
        assert result["value"] == pytest.approx(rate, rel=0.001)


def test_holes_and_devices_are_refused(capsys):
    sparse("holey", 2**33, start=pgbench(900).encode() * 200)
    sparse("huge", 2**35, start=pgbench(900).encode() * 200)
    for path, why in (("holey", "too large"), ("huge", "16 GB"), ("/dev/zero", "not text")):
        assert main(["compare", path]) == 2
        assert why in capsys.readouterr().err


@pytest.mark.parametrize("name", ["run/run.json", f"{SAMPLES}/round-9999.jsonl"])
def test_an_oversized_file_in_a_run_is_refused(name, capsys):
    sparse(name, 2**33)
    assert main(["report", "run"]) == 2
    assert f"{name} is damaged: it is too large" in capsys.readouterr().err


def test_a_device_in_a_run_is_refused(capsys):
    Path(f"{SAMPLES}/round-9999.jsonl").symlink_to("/dev/zero")
    assert main(["report", "run"]) == 2
    assert "not a regular file" in capsys.readouterr().err
