"""Small pieces of English that the warnings and the closing sentence share."""

from collections.abc import Iterable

_MOST_LISTED = 6


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str]) -> str:
    unique = list(dict.fromkeys(items))
    if len(unique) > _MOST_LISTED + 1:
        unique[_MOST_LISTED:] = [f"{len(unique) - _MOST_LISTED} more"]
    return " and ".join(filter(None, [", ".join(unique[:-1]), unique[-1]]))


def percent(share: float) -> str:
    return f"{round(share * 100, 4):g}%"
