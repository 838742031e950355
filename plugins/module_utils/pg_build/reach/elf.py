"""This module hashes each function of an object file, with the constants that it uses.

The object must be 64-bit ELF, with a section for each function and variable. A host has no library
that reads ELF, and objdump's text for a whole server would take minutes to parse.
"""

import hashlib
import struct
from pathlib import Path
from typing import NamedTuple

from ...bench_common.errors import TaskError

_MAGIC = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<40xQ12xH")
_SECTION = struct.Struct("<4xIQ8xQQII8xQ")
_SYMBOL = struct.Struct("<IBxHQ8x")
_RELOCATION = struct.Struct("<QIIq")
# These are kinds of sections, their flags, and kinds of symbols.
_SYMBOL_TABLE, _RELOCATIONS, _ZEROES = 2, 4, 8
_CODE, _MERGED, _STRINGS = 0x4, 0x10, 0x20
_FUNCTION, _WHOLE_SECTION = 2, 3
# Each function calls this one as it begins, unless it was not instrumented.
_HOOK = b"__cyg_profile_func_enter"


class _Section(NamedTuple):
    kind: int
    flags: int
    offset: int
    size: int
    link: int
    # For relocations, this is the number of the section that they apply to.
    target: int
    entry_size: int


class _Symbol(NamedTuple):
    name: bytes
    kind: int
    section: int
    value: int


class ObjectFile:
    def __init__(self, path: Path) -> None:
        self._bytes = path.read_bytes()
        if not self._bytes.startswith(_MAGIC):
            raise TaskError(f"{path.name} is not a 64-bit little-endian ELF file")
        start, count = _HEADER.unpack_from(self._bytes)
        table = self._bytes[start : start + count * _SECTION.size]
        self._sections = [_Section(*fields) for fields in _SECTION.iter_unpack(table)]
        self._relocations = {
            section.target: section for section in self._sections if section.kind == _RELOCATIONS
        }
        self._symbols = [
            _Symbol(self._string(self._sections[section.link], name), info & 0xF, number, value)
            for section in self._sections
            if section.kind == _SYMBOL_TABLE
            for name, info, number, value in _SYMBOL.iter_unpack(self._content(section))
        ]
        self._functions = {
            symbol.section: symbol.name for symbol in self._symbols if symbol.kind == _FUNCTION
        }
        self._hashes: dict[int, bytes] = {}

    def _content(self, section: _Section) -> bytes:
        if section.kind == _ZEROES:
            return b"%d zeroes" % section.size
        return self._bytes[section.offset : section.offset + section.size]

    def _string(self, section: _Section, offset: int) -> bytes:
        start = section.offset + offset
        return self._bytes[start : self._bytes.index(b"\0", start)]

    def _references(self, number: int) -> list[tuple[int, int, int, int]]:
        """Return the place, kind, symbol and addend of each address in a section."""
        table = self._relocations.get(number)
        return list(_RELOCATION.iter_unpack(self._content(table))) if table else []

    def _meaning(self, symbol: _Symbol, addend: int) -> bytes:
        """Say what an address stands for, in terms that the rest of the file does not move."""
        if not 0 < symbol.section < len(self._sections):
            return b"%s%+d" % (symbol.name, addend)
        section = self._sections[symbol.section]
        if section.flags & _CODE:
            return self._functions.get(symbol.section, b"")
        if not section.flags & _MERGED:
            return b"%s%+d" % (self._hash(symbol.section), symbol.value + addend)
        offset = addend if symbol.kind == _WHOLE_SECTION else symbol.value
        if section.flags & _STRINGS:
            return self._string(section, offset)
        return self._content(section)[offset : offset + section.entry_size]

    def _hash(self, number: int) -> bytes:
        if number not in self._hashes:
            # A variable may point to itself.
            self._hashes[number] = b""
            digest = hashlib.sha256(self._content(self._sections[number]))
            for place, kind, symbol, addend in self._references(number):
                meaning = self._meaning(self._symbols[symbol], addend)
                digest.update(b"%d %d %s" % (place, kind, meaning))
            self._hashes[number] = digest.digest()
        return self._hashes[number]

    def _calls_hook(self, number: int) -> bool:
        references = self._references(number)
        return any(self._symbols[symbol].name == _HOOK for _, _, symbol, _ in references)

    def function_hashes(self) -> dict[str, str]:
        """Return by name a hash of each instrumented function."""
        return {
            name.decode(): self._hash(number).hex()[:12]
            for number, name in self._functions.items()
            if self._calls_hook(number)
        }
