"""These hashes name files and builds in the cache."""

import base64
import hashlib
import json
from pathlib import Path


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def short_key(*content: object) -> str:
    """Return a hash of nine characters. They make a build's path as long as a prebuilt server's."""
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).digest()
    return base64.b32encode(digest).decode().lower()[:9]
