"""These functions write the small pieces of English that messages and reports share."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

_MOST_LISTED = 6
# A mail is sent on, and a log of CI is read by many. "key" and "auth" alone are common in SQL.
_SECRET = re.compile(
    r"passw|pwd|secret|token|credential|bearer|authorization:|(api|access|private)[_-]?key"
    r"|://[^\s/]*:[^\s/]*@",
    re.IGNORECASE,
)


def printable(text: object) -> str:
    """Return the text with a question mark for each character that could upset a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(text))


def short_path(given: Path) -> str:
    """Return one spelling of a path, however it was given. It is relative where it can be."""
    path = given.resolve()
    # The working directory may have been removed.
    with suppress(OSError, ValueError):
        path = path.relative_to(Path.cwd())
    return str(path)


def may_be_secret(text: str) -> bool:
    return bool(_SECRET.search(text))


def masked(assignment: str) -> str:
    """Return NAME=VALUE without its value, if it may be a secret."""
    name, sign, _ = assignment.partition("=")
    return f"{name}=..." if sign and may_be_secret(assignment) else assignment


def counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def with_clients(text: str, clients: int | None, joint: str = ", ") -> str:
    """Add the number of clients to the text, unless saved output left it unknown."""
    return f"{text}{joint}{counted(clients, 'client')}" if clients else text


def listed(items: Iterable[str], most: int = _MOST_LISTED) -> str:
    """Return the distinct items as "a, b and c". A long list ends with how many more there are."""
    unique = list(dict.fromkeys(items))
    if len(unique) > most + 1:
        unique[most:] = [f"{len(unique) - most} more"]
    return " and ".join(filter(None, [", ".join(unique[:-1]), *unique[-1:]]))


def percent(share: float) -> str:
    return f"{round(share * 100, 4):g}%"


def with_interval(ratio: float, interval: tuple[float, float] | None) -> str:
    return f"{ratio:.3f} ({interval[0]:.3f}..{interval[1]:.3f})" if interval else f"{ratio:.3f}"


def signed(ratio: float) -> str:
    """Return the ratio as a change, such as +4.5%, or as a multiple if it is large."""
    if ratio >= 3:
        return f"{figure(ratio)} times"
    return f"{ratio - 1:+.{1 if abs(ratio - 1) < 0.1 else 0}%}"


def figure(value: float) -> str:
    """Return the value with three significant digits, and no exponent."""
    digits = max(0, 2 - math.floor(math.log10(value))) if value else 0
    return f"{value:,.{digits}f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        hours, minutes = divmod(round(seconds / 60), 60)
        return f"{hours} h {minutes:02} min"
    return f"{minutes} min {rest:02} s" if minutes else f"{rest} s"


def date_text(iso: str) -> str:
    """Return a time in UTC to the minute, or a day alone as it is."""
    day, _, time = iso.partition("T")
    return f"{day} {time[:5]} UTC" if time else day


def today() -> str:
    return datetime.now(UTC).date().isoformat()
