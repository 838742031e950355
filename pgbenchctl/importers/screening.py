"""This module refuses a saved file that is too large for what it holds, before it is parsed.

Parsing takes minutes for a gigabyte, and a real log may have many. So the size alone decides
little: a file is refused when it goes on for long with nothing that a benchmark would write.
"""

import io
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pgbenchctl.importers.pgbench.log import is_log
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.units import KB, MB

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_LONGEST_FOREIGN_MB = 32
_BLOCK_BYTES = 64 * KB
# Only so much of a block's start is searched, which keeps a refusal quick.
_SAMPLE_BYTES, _SAMPLE_LINES = 4 * KB, 6
# Real output has changing figures, and packs to a tenth at best. Repeated text packs far better.
_BEST_PACKING = 40
# Summaries, progress lines and errors have one of these, as do vmstat and iostat.
_WORDS = (b"tps =", b" tps:", b'"tps"', b"per sec.", b"progress:", b"pgbench:", b"swpd", b"kB/s")


def _is_of_a_benchmark(block: bytes) -> bool:
    # Without its NUL bytes, UTF-16 reads as ASCII.
    sample = block[:_SAMPLE_BYTES].replace(b"\0", b"")
    # The first and last lines of the sample are cut.
    lines = sample.splitlines()[1:-1][:_SAMPLE_LINES]
    if not lines:
        return False
    has_word = any(word in sample for word in _WORDS)
    if not (has_word or is_log([line.decode(errors="replace").strip() for line in lines])):
        return False
    return len(block) < _BEST_PACKING * len(zlib.compress(block, 1))


def _screened_blocks(source: io.BufferedIOBase, name: str) -> Iterator[bytes]:
    # Blocks of other text wait here, so that none is parsed if the file is then refused.
    held: list[bytes] = []
    while block := source.read(_BLOCK_BYTES):
        held.append(block)
        if len(held) * _BLOCK_BYTES > _LONGEST_FOREIGN_MB * MB:
            raise InputError(
                f"{name} is too large: it has over {_LONGEST_FOREIGN_MB} MB in a row that only "
                "repeat themselves, or are no output of pgbench or sysbench",
                "give the file with the results, or copy them into a file of their own",
            )
        if len(block) == _BLOCK_BYTES and _is_of_a_benchmark(block):
            yield from held
            held = []
    yield from held


class ScreenedStream(io.RawIOBase):
    """A ScreenedStream has the bytes of its source, or raises an error if they are too many."""

    def __init__(self, source: io.BufferedIOBase, name: str) -> None:
        self._blocks = _screened_blocks(source, name)
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if count := self._block.readinto(buffer):
            return count
        self._block = io.BytesIO(next(self._blocks, b""))
        return self._block.readinto(buffer)
