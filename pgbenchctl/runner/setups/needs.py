"""This module finds the extensions, locales and roles that SQL needs, and checks arms for them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pgbenchctl.psql.masking import ScriptError, mask
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.cluster.sql import SqlError
from pgbenchctl.runner.errors import RefusedError

_NAME = r'(?:"(?:[^"]|"")+"|[^\W\d][\w$]*)'
_QUALIFIED = rf"(?:{_NAME}\.)?({_NAME})"
_CREATE = r"\bcreate\s+{}\s+(?:if\s+not\s+exists\s+)?"
_INLINE_DATA = re.compile(rb"\s*\\?copy\b.*\bfrom\s+stdin\b", re.IGNORECASE)
_CONDITIONAL = re.compile(r"\\if\b.*?\\endif\b", re.DOTALL)
_MOST_SCANNED_BYTES = 32 * 2**20
_CONFIGURE_OPTIONS = {
    "pgcrypto": "--with-openssl",
    "uuid-ossp": "--with-uuid=e2fs",
    "xml2": "--with-libxml",
}


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name.lower()


def _without_data(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Leave out the rows of COPY and one-line INSERTs, which may be huge and look like SQL."""
    in_data, size = False, 0
    for line in lines:
        if in_data:
            in_data = line.rstrip() != b"\\."
        elif line.startswith(b"INSERT ") and line.endswith(b");\n") and not line.count(b"'") % 2:
            continue
        elif size < _MOST_SCANNED_BYTES:
            in_data, size = bool(_INLINE_DATA.match(line)), size + len(line)
            yield line


@dataclass
class Needs:
    # These three map each need to the name of a file that has it.
    extensions: dict[str, str] = field(default_factory=dict)
    collations: dict[str, str] = field(default_factory=dict)
    collation_definitions: dict[str, str] = field(default_factory=dict)
    # A plain dump gives objects or privileges to these roles.
    roles: set[str] = field(default_factory=set)
    _own_collations: set[str] = field(default_factory=set)
    _includes_files: bool = False

    def scan(self, name: str, lines: Iterable[bytes]) -> None:
        """Add the needs of the file with this name and these lines."""
        text = b"".join(_without_data(lines)).decode(errors="replace")
        try:
            code = _CONDITIONAL.sub(lambda found: " " * len(found[0]), mask(text))
        except ScriptError:
            # Whether the file is valid is for psql to say.
            return

        def find(pattern: str) -> Iterator[re.Match[str]]:
            return re.finditer(pattern, code, re.IGNORECASE)

        for found in find(_CREATE.format("extension") + f"({_NAME})"):
            self.extensions.setdefault(_unquoted(found[1]), name)
        for found in find(_CREATE.format("collation") + _QUALIFIED + r"\s*(\([^():]*\))?"):
            if found[2]:
                self.collation_definitions.setdefault(text[slice(*found.span(2))], name)
        # The unmasked text is searched, since the string of a DO block may make a collation.
        made = re.findall(_CREATE.format("collation") + _QUALIFIED, text, re.IGNORECASE)
        self._own_collations.update(map(_unquoted, made))
        # An included file may make any collation.
        self._includes_files |= any(find(r"\\(ir?|include\w*)\s"))
        for found in find(r"\bcollate\s+" + _QUALIFIED):
            self.collations.setdefault(found[1], name)
        if "PostgreSQL database dump" in text[:200]:
            grants = (
                r"(?:owner\s+to|for\s+role|(?:grant|revoke|create\s+policy)\b[^;]*?\b(?:to|from))"
            )
            for found in find(rf"\b{grants}\s+({_NAME}(?:,\s*{_NAME})*)"):
                self.roles.update(re.findall(_NAME, found[1]))

    def check(self, server: Server) -> None:
        """Refuse an arm that lacks one of the extensions, collations or locales."""
        available = {name for (name,) in server.query("SELECT name FROM pg_available_extensions")}
        for extension, file in self.extensions.items():
            if extension not in available:
                option = _CONFIGURE_OPTIONS.get(extension)
                raise RefusedError(
                    f"{file} needs the extension {extension}, which arm {server.arm.name} lacks",
                    f"a compiled server has it with --configure-args={option}"
                    if option
                    else "install it into that server, and give the server's prefix",
                )
        probes = [
            (file, f"the collation {name}", f"SELECT 'a' COLLATE {name} < 'b'")
            for name, file in self.collations.items()
            if _unquoted(name) not in self._own_collations and not self._includes_files
        ] + [
            (file, f"the locale {text}", f"CREATE COLLATION pg_temp.probe {text}")
            for text, file in self.collation_definitions.items()
        ]
        for file, what, statement in probes:
            try:
                server.query(statement)
                server.query("DROP COLLATION IF EXISTS pg_temp.probe")
            except SqlError as error:
                raise RefusedError(
                    f"{file} needs {what}, which arm {server.arm.name} lacks: {error.message}",
                    "generate the locale on the host, as with `sudo locale-gen`, or use one of "
                    'ICU\'s, such as "en-US-x-icu"',
                ) from None
