"""This module tells the parts of PostgreSQL that a sweep measures from the clients' parts."""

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
    """Return the client program or library that this file of the source belongs to."""
    found = _CLIENT.fullmatch(path)
    if not found or _NEVER_RUN.fullmatch(path):
        return None
    return found["program"] or found["contributed"] or "fe_utils"


def is_server(path: str) -> bool:
    return bool(_SERVER.fullmatch(path)) and not (_NEVER_RUN.fullmatch(path) or client_of(path))


def client_keys(files: dict[str, str]) -> dict[str, str]:
    """Return a hash of each client's sources, from the entries of a tree."""
    by_client: dict[str, dict[str, str]] = {}
    for path, entry in files.items():
        if client := client_of(path):
            by_client.setdefault(client, {})[path] = entry
    return {client: hashes.short_key(entries) for client, entries in by_client.items()}


def modules_of(prefix: Path) -> list[Path]:
    """Return the libraries of an install that the server may load."""
    return sorted(path for path in prefix.glob("lib/*.so") if not _CLIENT_LIBRARY.match(path.name))


def code_hashes(binaries: list[Path], scratch: Path) -> dict[str, str]:
    """Return a hash of each binary without its debug information, which even a comment changes."""
    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        copies = [Path(shutil.copy(binary, directory)) for binary in binaries]
        programs.run("strip", "--strip-all", "--remove-section=.note.gnu.build-id", *copies)
        return {copy.name: hashes.sha256(copy) for copy in copies}


def _file_hashes(prefix: Path, files: list[Path]) -> dict[str, str]:
    return {str(file.relative_to(prefix)): hashes.sha256(file) for file in files}


def _layout_hash(library: Path) -> str:
    """Return a hash of where the library's functions lie."""
    return hashes.short_key(programs.text(programs.run("nm", "--defined-only", library)))


def installed_keys(prefix: Path, files: dict[str, str], scratch: Path) -> dict[str, str]:
    """Return hashes of all that the server always runs, and of the modules that it may load.

    They are taken from the install, so code that this configuration leaves out does not count.
    """
    code = code_hashes([prefix / "bin/postgres", *modules_of(prefix)], scratch)
    # The server loads its JIT compiler without being asked to.
    server_code = {name: code.pop(name) for name in ("postgres", "llvmjit.so") if name in code}
    initdb = {path: entry for path, entry in files.items() if _INITDB.fullmatch(path)}
    shared = [path for path in prefix.glob("share/**/*") if path.is_file()]
    extensions = [path for path in shared if path.parent.name == "extension"]
    server_data = [
        path for path in shared if path.parent.name != "extension" and path.suffix != ".mo"
    ]
    return {
        "server": hashes.short_key(server_code, _file_hashes(prefix, server_data), initdb),
        "plpgsql_layout": _layout_hash(prefix / "lib/plpgsql.so"),
        "modules": hashes.short_key(code, _file_hashes(prefix, extensions)),
    }
