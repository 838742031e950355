"""This module reads the records that playbooks return.

From 2.22, ansible-core replaces every password and vaulted value wherever it occurs in a result,
in keys and numbers too. A password such as `ubuntu` or `1` would so damage paths and sizes. A
record therefore travels as JSON in an alphabet that no password has, and is found without its key.
"""

import json

_ASCII = "".join(map(chr, range(128)))
# These characters are in Unicode's area for private use.
ALPHABET = "".join(chr(0xE000 + number) for number in range(128))
_TO_ASCII = str.maketrans(ALPHABET, _ASCII)


def record_in(result: object) -> dict[str, object]:
    """Return the record that is anywhere in a task's result, or an empty one."""
    if isinstance(result, dict):
        return next(filter(None, map(record_in, result.values())), {})
    if isinstance(result, str) and result.startswith(ALPHABET[ord("{")]):
        record: dict[str, object] = json.loads(result.translate(_TO_ASCII))
        return record
    return {}
