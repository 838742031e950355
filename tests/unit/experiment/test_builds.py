"""Servers, builds and patches, as the controller reads them."""

import bz2
import gzip
from email.message import EmailMessage

import pytest

from pgbenchctl.experiment.patches import read_series
from pgbenchctl.model.errors import InputError
from tests.experiments import experiment, from_yaml, plan_of, stored_and_read

DIFF = b"--- a/src/x.c\n+++ b/src/x.c\n@@ -1,2 +1,2 @@\n caf\xc3\xa9 = 1;\n-old\n+new\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("pg/src/backend", "at@home/.git", "series"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "pg.tar.gz").touch()
    (tmp_path / "series/v2-0000-cover-letter.patch").write_text("Subject: faster btrees\n")
    for number in (1, 2):
        (tmp_path / f"series/v2-000{number}-x.patch").write_bytes(DIFF + b"%d\n" % number)


@pytest.mark.parametrize(
    ("text", "kind", "location", "ref"),
    [
        ("19beta1", "release", "19beta1", None),
        ("pg", "tree", "/pg", None),
        ("pg.tar.gz", "tarball", "/pg.tar.gz", None),
        ("pg@origin/master~2", "repository", "/pg", "origin/master~2"),
        ("pg@HEAD@{1}", "repository", "/pg", "HEAD@{1}"),
        ("at@home@v1", "repository", "/at@home", "v1"),
        ("https://example.org/pg.git@a/b", "repository", "https://example.org/pg.git", "a/b"),
        ("git@example.org:pg.git@main", "repository", "git@example.org:pg.git", "main"),
        ("ssh://git@example.org/pg.git", "repository", "ssh://git@example.org/pg.git", "HEAD"),
    ],
)
def test_kinds_of_server(tmp_path, text, kind, location, ref):
    (arm,) = experiment(text).arms
    found = arm.server
    assert (found.kind, found.location.removeprefix(str(tmp_path)), found.ref) == (
        kind,
        location,
        ref,
    )
    assert bool(arm.build) == (kind != "release")


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("pg@master --patch series", ["pg@master", "0001", "0001+0002"]),
        ("18 --cflags -O1 --build o3 --cflags -Os", ["-O1", "o3", "-Os"]),
        ("18 --cc gcc --cc clang", ["gcc", "clang"]),
        ("17 18 --build def --build O3", ["17 def", "17 o3", "18 def", "18 o3"]),
        ("18.4 pg", ["18.4", "pg"]),
        (
            "18 --build def --build o3 --patch series/v2-0001-x.patch",
            ["def", "def 0001", "o3", "o3 0001"],
        ),
    ],
)
def test_arms_multiply_and_are_named_by_what_differs(command, names):
    assert [arm.name for arm in experiment(*command.split()).arms] == names


def test_the_base_of_a_patched_release_is_compiled_too(tmp_path):
    text = "arms: [{server: 18.4}, {server: 18.4, patches: series}, {server: 17.10}]"
    assert [arm.build_label for arm in from_yaml(tmp_path, text).arms] == ["def", "def", "prebuilt"]


def test_configs_share_a_build_and_patches_do_not():
    found = experiment("18", "--patch=series/v2-0001-x.patch", "--config=a1", "--config=a2")
    assert [arm.build for arm in plan_of(found).arms] == ["arm a1"] * 2 + ["arm 0001 a1"] * 2


def test_the_stored_experiment_has_the_builds_and_patches(tmp_path):
    words = ["--build=o3", "--cflags=-O1 -DX", "--configure-args", "--enable-cassert"]
    first = experiment("18.4", *words, "--patch=series", "--no-relink")
    again = stored_and_read(first, tmp_path / "run")
    assert plan_of(again) == plan_of(first)
    assert [arm.binary for arm in again.arms] == [arm.binary for arm in first.arms]
    assert again.arms[-1].build.configure_args == "--enable-cassert"


def mail(encoding, attached):
    message = EmailMessage()
    message.set_content("Please try this.\n" if attached else DIFF.decode(), cte=encoding)
    if attached:
        message.add_attachment(DIFF, "text", "x-patch", filename="../0001-x.patch")
    return bytes(message)


@pytest.mark.parametrize(
    "saved",
    [
        DIFF.replace(b"\n", b"\r\n"),
        gzip.compress(DIFF.replace(b"\n", b"\r\n")),
        bz2.compress(DIFF),
        b"\xef\xbb\xbf" + DIFF,
        DIFF.decode().replace("\n", "\r\n").encode("utf-16"),
        DIFF.rstrip(),
        DIFF.replace(b" ", b"\xc2\xa0"),
        mail("quoted-printable", attached=False),
        mail("7bit", attached=True).replace(b"\n", b"\r\n"),
    ],
    ids=range(9),
)
def test_a_patch_as_people_save_it(tmp_path, saved):
    (tmp_path / "saved").write_bytes(saved)
    (patch,) = read_series([tmp_path / "saved"])
    assert patch.content == DIFF
    assert "/" not in patch.file_name


def test_carriage_returns_of_the_patched_file_stay(tmp_path):
    (tmp_path / "p").write_bytes(DIFF.replace(b"new\n", b"new\r\n"))
    assert read_series([tmp_path / "p"])[0].content.endswith(b"-old\n+new\r\n")


def test_a_folder_is_in_natural_order(tmp_path):
    for name in ("10.diff", "9.diff.gz", "notes.txt", "._9.diff"):
        (tmp_path / name).write_bytes(b"hello" if name == "notes.txt" else DIFF)
    assert [patch.label for patch in read_series([tmp_path])] == ["9", "10"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [(b"<html>", "there is no diff in it"), (gzip.compress(DIFF)[:-9], "cannot read")],
    ids=["html", "cut short"],
)
def test_what_is_no_patch(tmp_path, content, expected):
    (tmp_path / "p").write_bytes(content)
    with pytest.raises(InputError, match=expected):
        read_series([tmp_path / "p"])


def test_no_part_of_a_mailbox_is_lost_and_its_cover_letter_is(tmp_path):
    cover = b"Subject: [PATCH v2 0/2] faster\n\nInterdiff:\n" + DIFF.replace(b"new", b"v2")
    mails = [cover, mail("7bit", attached=True), mail("base64", attached=False)]
    (tmp_path / "box").write_bytes(
        b"".join(b"From me Mon Sep 17 00:00:00 2001\n" + m for m in mails)
    )
    assert [patch.content for patch in read_series([tmp_path / "box"])] == [DIFF * 2]


def test_a_folder_with_a_failed_download_is_refused(tmp_path):
    (tmp_path / "series/v2-0001-x.patch").write_text("<html>Please log in")
    with pytest.raises(InputError, match=r"0001-x\.patch is not a patch"):
        read_series([tmp_path / "series"])
