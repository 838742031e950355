"""Tells the parts of PostgreSQL that a sweep measures from those that only clients run."""

import re
import shutil
import tempfile
from pathlib import Path

from ..bench_common import programs
from . import hashes

# initdb counts as the server's, because each arm's own makes its cluster.
_CLIENT = re.compile(
    r"src/(?:bin|interfaces)/(?!initdb/)(?P<program>[^/]+)/.*"
    r"|contrib/(?P<contributed>oid2name|vacuumlo)/.*"
    r"|src/(include/)?fe_utils/.*"
    r"|src/(include/)?common/(fe_memutils|logging|restricted_token|sprompt)\.[ch]"
)
_SERVER = re.compile(r"(src/(backend|bin/initdb|common|include|pl|port|timezone)|contrib)/.*")
_NEVER_RUN = re.compile(r".*/(t|po|test|sql|expected)/.*|.*/(README[^/]*|meson\.build|nls\.mk)")
_INITDB = re.compile(r"src/bin/initdb/[^/]*\.[ch]")
_CLIENT_LIBRARY = re.compile(r"lib(pq(-.*)?|ecpg.*|pgtypes)\.so")


def client_of(path: str) -> str | None:
    """The client program or library that this file of the source belongs to."""
    found = None if _NEVER_RUN.fullmatch(path) else _CLIENT.fullmatch(path)
    return (found["program"] or found["contributed"] or "fe_utils") if found else None


def is_server(path: str) -> bool:
    return bool(_SERVER.fullmatch(path)) and not (_NEVER_RUN.fullmatch(path) or client_of(path))


def client_keys(files: dict[str, str]) -> dict[str, str]:
    """A hash of each client's sources, from the entries of a tree."""
    by_client: dict[str, dict[str, str]] = {}
    for path, entry in files.items():
        if client := client_of(path):
            by_client.setdefault(client, {})[path] = entry
    return {client: hashes.short_key(own) for client, own in by_client.items()}


def modules_of(prefix: Path) -> list[Path]:
    """Return the libraries of an install that the server may load."""
    return sorted(path for path in prefix.glob("lib/*.so") if not _CLIENT_LIBRARY.match(path.name))


def code_hashes(binaries: list[Path], scratch: Path) -> dict[str, str]:
    """A hash of each, without the debug information, which even a comment changes."""
    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        copies = [Path(shutil.copy(binary, directory)) for binary in binaries]
        programs.run("strip", "--strip-all", "--remove-section=.note.gnu.build-id", *copies)
        return {copy.name: hashes.sha256(copy) for copy in copies}


def _data(prefix: Path, files: list[Path]) -> dict[str, str]:
    return {str(file.relative_to(prefix)): hashes.sha256(file) for file in files}


def _layout(library: Path) -> str:
    """A hash of where its functions lie."""
    return hashes.short_key(programs.text(programs.run("nm", "--defined-only", library)))


def installed_keys(prefix: Path, files: dict[str, str], scratch: Path) -> dict[str, str]:
    """Hashes of all that the server runs in any case, and of the modules that it may load.

    They are of the install, so a change to code that this configuration leaves out changes neither.
    """
    code = code_hashes([prefix / "bin/postgres", *modules_of(prefix)], scratch)
    # The server loads its JIT compiler without being asked to.
    own_code = {name: code.pop(name) for name in ("postgres", "llvmjit.so") if name in code}
    initdb = {path: entry for path, entry in files.items() if _INITDB.fullmatch(path)}
    shared = [path for path in prefix.glob("share/**/*") if path.is_file()]
    extensions = [path for path in shared if path.parent.name == "extension"]
    own_data = [path for path in shared if path.parent.name != "extension" and path.suffix != ".mo"]
    return {
        "server": hashes.short_key(own_code, _data(prefix, own_data), initdb),
        "plpgsql_layout": _layout(prefix / "lib/plpgsql.so"),
        "modules": hashes.short_key(code, _data(prefix, extensions)),
    }
