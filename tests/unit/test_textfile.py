"""These tests read text in each accepted encoding, and refuse what is not text."""

import gzip

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from pgbenchctl.experiment.patches import read_series
from pgbenchctl.importers.lines import read_lines
from pgbenchctl.textfile import Encoding, decode_text, detect_encoding

LINES = [
    "{}",
    "# {}",
    "SELECT '{}';",
    "work_mem = 4MB # {}",
    "INSERT INTO t VALUES (1,'{}'),(2,'x');",
    "\\set a random(1,10)",
    "# coding: cp1252",
    "\x1b[31mlatency\x1b[0m {}",
]
WESTERN = ["é", "café", "Müller", "ñ", "ß", "€", "£5", "°", "µs", "“q”", "ÉTÉ", "x", "a\xa0b"]
DIFF = "--- a/x.c\n+++ b/x.c\n@@ -1 +1 @@\n-/* café */\n+/* thé */\n"


def files(words):
    lines = st.builds(str.format, st.sampled_from(LINES), words)
    return st.lists(lines, min_size=1, max_size=5).map("\n".join)


@seed(1)
@settings(max_examples=1000, deadline=None, database=None)
@given(files(st.sampled_from(WESTERN) | st.text(st.characters(codec="utf-8"), max_size=4)))
def test_valid_utf_8_is_never_taken_for_anything_else(text):
    text = text.translate(dict.fromkeys(map(ord, "\0\r\x1a\ufeff")))
    assert decode_text(text.encode()) == text


@pytest.mark.parametrize("encoding", Encoding)
@seed(1)
@settings(deadline=None, database=None)
@given(files(st.sampled_from(WESTERN)))
def test_short_files_read_in_every_encoding(encoding, text):
    text = f"a=1\n{text}\n"
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("text", ["", "jit=1", "a=1\r\n", "a=1\r\n\x1a"])
def test_the_shortest_files_read_with_and_without_a_bom(encoding, bom, text):
    assert decode_text((bom + text).encode(encoding)) == text.replace("\r", "").rstrip("\x1a")


def test_one_late_letter_decides_the_encoding():
    text = "SELECT 1;\n" * 100_000 + "SELECT 'é';\n"
    assert detect_encoding(text.encode()) == Encoding.UTF_8
    assert detect_encoding(text.encode("cp1252")) == Encoding.WINDOWS_1252


@pytest.mark.parametrize("content", [gzip.compress(b"a=1\n"), b"PK\3\4\0\0\0\0", b"a=1\n\0" * 9])
def test_binary_content_is_not_text(content):
    assert decode_text(content) is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("before", [2**13 - 1, 2**14])
def test_a_streamed_log_may_have_its_first_accent_anywhere(tmp_path, encoding, before):
    text = ("1234567\n" * before)[:before] + "é\n"
    (tmp_path / "log").write_bytes(text.encode(encoding))
    assert list(read_lines(tmp_path / "log")) == text.split()


@pytest.mark.parametrize(
    ("saved", "given_to_patch"),
    [("cp1252", "cp1252"), ("utf-8", "utf-8"), ("utf-16", "utf-8"), ("utf-16-be", "utf-8")],
)
def test_only_a_patch_in_utf_16_is_recoded(tmp_path, saved, given_to_patch):
    (tmp_path / "a.patch").write_bytes(DIFF.encode(saved))
    (patch,) = read_series([tmp_path / "a.patch"])
    assert patch.content == DIFF.encode(given_to_patch)
